#include "util/capture/pacing.h"

#include <math.h>
#include <sys/ioctl.h>

/* Twice this, and the time between two updates, is the longest that a raised rate lingers. */
#define WINDOW (30 * NSEC_PER_MSEC)

enum {
	/* Fewer short threads than this are a wrapper script, or a compiler's driver. */
	LEAST_SHORT_LIVES = 4,
	LARGE_SHARE = 15,         /* percent */
	RAISING_COST_RATIO = 100, /* of the time between changes to the time that one takes */
	/* The switches that are worth their records: some in any case, and more for each birth. */
	FREE_SWITCHES_A_SECOND = 2000,
	SWITCHES_A_BIRTH = 200
};

/* A recording of one event on one command has no ids in its samples. */
static u64 original_key(const struct perf_event_attr *attr, u32 tid, u64 id)
{
	return pair_key(tid, attr->sample_type & PERF_SAMPLE_IDENTIFIER ? id : 0);
}

void pacing_note_sample(struct pacing *pacing, const struct record *record,
			const struct sample *sample)
{
	u64 period = sample->period;

	if (sample->event->index)
		return;
	/* An original changes its rate at once, but its samples still give the first period. */
	if (map_get(&pacing->originals,
		    original_key(&sample->event->attr, sample->tid, sample->id))) {
		period = pacing->period;
		sample_set_period((u8 *)record->bytes, sample->event, period);
	}
	pacing->sampled_time += period;
}

bool pacing_is_raised(const struct pacing *pacing)
{
	return pacing->period && pacing->period != pacing->usual_period;
}

static void set_period(struct pacing *pacing, u64 period)
{
	const struct perf_event_attr *attr = &pacing->counters->events->specs.items[0].attr;
	u64 start = clock_now(CLOCK_MONOTONIC);

	pacing->period = period;
	vec_foreach(counter, &pacing->counters->all) {
		/* The kernel turns a clock's frequency into a period when it is opened. */
		if (counter->spec || ioctl(counter->fd, PERF_EVENT_IOC_PERIOD, &period))
			continue;
		set_add(&pacing->originals, original_key(attr, counter->tid, counter->id));
	}
	pacing->next_raise = start + (clock_now(CLOCK_MONOTONIC) - start) * RAISING_COST_RATIO;
}

/*
 * With one period, threads that all do the same would all be sampled at the same point in it. So
 * the period moves within an octave, though not beyond their usual life. Steps of the golden ratio
 * spread it evenly however few there are.
 */
static u64 next_short_period(struct pacing *pacing)
{
	double least = (double)pacing->short_period;
	double life = (double)pacing->activity.short_time / (double)pacing->activity.short_lives;
	double most = fmin(fmin(fmax(life, least), 2 * least), (double)pacing->usual_period);

	pacing->position = fmod(pacing->position + (sqrt(5) - 1) / 2, 1);
	return (u64)(least * pow(most / least, pacing->position));
}

static bool short_threads_matter(const struct pacing *pacing)
{
	const struct activity *recent = &pacing->activity;

	/* Samples stand for the time of the long threads, and for some of the short ones'. */
	return recent->short_lives >= (pacing_is_raised(pacing) ? 1 : LEAST_SHORT_LIVES) &&
	       recent->short_time * 100 >= pacing->sampled_time * LARGE_SHARE;
}

static void pace_rate(struct pacing *pacing, u64 now, bool window_ends)
{
	bool is_raised = pacing_is_raised(pacing);

	if (is_raised && !window_ends)
		return;
	if (short_threads_matter(pacing)) {
		if (now >= pacing->next_raise)
			set_period(pacing, next_short_period(pacing));
	} else if (is_raised) {
		set_period(pacing, pacing->usual_period);
	}
}

static void pace_switches(struct pacing *pacing, double seconds, struct cpu_times *times)
{
	const struct activity *recent = &pacing->activity;
	double affordable =
		FREE_SWITCHES_A_SECOND + SWITCHES_A_BIRTH * (double)recent->births / seconds;

	/* A rate that halves each second has them tried again now and then. */
	pacing->switch_rate = times->switches_off ? pacing->switch_rate * exp2(-seconds)
						  : (double)recent->switches / seconds;

	bool off = pacing->switch_rate > affordable;

	if (off == times->switches_off)
		return;
	if (off)
		counters_disable(pacing->switches);
	else
		counters_enable(pacing->switches);
	cpu_times_note_switches(times, off);
}

void pacing_update(struct pacing *pacing, struct activity activity, struct cpu_times *times)
{
	u64 now = clock_now(CLOCK_MONOTONIC), elapsed = now - pacing->window_start;

	pacing->activity.switches += activity.switches;
	pacing->activity.births += activity.births;
	pacing->activity.short_lives += activity.short_lives;
	pacing->activity.short_time += activity.short_time;
	if (pacing->short_period < pacing->usual_period)
		pace_rate(pacing, now, elapsed >= WINDOW);
	if (elapsed < WINDOW)
		return;
	if (pacing->switches)
		pace_switches(pacing, (double)elapsed / NSEC_PER_SEC, times);
	pacing->window_start = now;
	pacing->activity = (struct activity){ 0 };
	pacing->sampled_time = 0;
}

void pacing_free(struct pacing *pacing)
{
	map_free(&pacing->originals);
}
