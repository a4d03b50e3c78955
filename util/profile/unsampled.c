#include "util/profile/unsampled.h"

#include "util/base/text.h"
#include "util/profile/intern.h"

enum {
	MOST_PIECES = 1024 /* that one stretch of unsampled time is cut into */
};

/*
 * Events stop before a thread's exit is over, so only the command's total shows what the exits
 * took. It is shared in proportion to these rough costs, in nanoseconds. A set-id program does all
 * its work after its EXIT record, so it gets nearly everything.
 */
#define THREAD_EXIT_COST 10e3
#define PROCESS_EXIT_COST 40e3
#define DROPPED_PROGRAM_COST 1e12
/* A thread that did more has more to free, and more switches whose cost no event saw. */
#define COST_OF_CPU_TIME 0.002

/* An exit, which waits for its part of the time that no thread accounts for. */
struct thread_exit {
	struct timed_sample timed_sample;
	double cost;
};

/* The item as a sample of its thread in the first event, which is what filters and stacks go by. */
static struct item as_sample(const struct profile *profile, const struct item *item)
{
	struct item sample = { .thread = item->thread,
			       .machine = profile->pipeline->machines->all.items[0] };

	sample.sample = (struct sample){ .event = profile->header->events.items[0],
					 .time = item->sample.time,
					 .pid = item->thread->process->pid,
					 .tid = item->thread->tid,
					 .cpu = -1 };
	return sample;
}

/* An empty piece of a thread's unsampled time. It has no stack if the filter rejects that. */
static struct timed_sample timed_sample_of(struct profile *profile, const struct item *item)
{
	const struct filter *filter = profile->options.filter;
	struct item sample = as_sample(profile, item);

	if (filter && !filter_passes(filter, &sample))
		return (struct timed_sample){ 0 };
	return (struct timed_sample){
		.time = item->sample.time,
		.stack = intern_unsampled(profile, &sample),
		.task = profile->options.keep_timed_samples ? intern_task(profile, item->thread)
							    : 0,
	};
}

static void add_piece(struct profile *profile, struct timed_sample piece)
{
	const struct filter *filter = profile->options.filter;
	struct sample when = { profile->header->events.items[0], .time = piece.time };
	u64 epoch = profile->recorded.first ? profile->recorded.first : piece.time;

	if (!piece.stack || !piece.period ||
	    (filter && !filter_clip_time(filter, profile->header, epoch, &when)))
		return;
	profile_weigh(profile, piece.stack, (struct weight){ .period = piece.period });
	time_span_include(&profile->unsampled.span, piece.time);
	if (profile->options.keep_timed_samples)
		vec_push(&profile->timed_samples, piece);
}

/* Part `index` of `count` nearly equal parts, which add up to the whole. */
static u64 part_of(u64 whole, u64 index, u64 count)
{
	return whole / count + (index < whole % count);
}

/* Adds a piece for each sample that is missing, so that views over time can treat them alike. */
static void spread_over_life(struct profile *profile, const struct item *item)
{
	const struct unsampled *found = &item->unsampled;
	u64 period = event_usual_period(profile->header->events.items[0]);
	u64 count = MIN(found->time / period, MOST_PIECES - 1) + 1;
	u64 step = (found->until - found->from) / count;
	struct timed_sample piece = timed_sample_of(profile, item);

	for (u64 i = 0; i < count; i++) {
		piece.time = found->from + i * step + step / 2;
		piece.period = part_of(found->time, i, count);
		add_piece(profile, piece);
	}
}

static double exit_cost(const struct coverage *coverage, const struct thread *thread)
{
	if (coverage_is_dropped(coverage, thread))
		return DROPPED_PROGRAM_COST;
	return (thread->tid == thread->process->pid ? PROCESS_EXIT_COST : THREAD_EXIT_COST) +
	       COST_OF_CPU_TIME * (double)thread->cpu_time;
}

static void note_exit(struct profile *profile, const struct item *item)
{
	const struct coverage *coverage = &profile->pipeline->coverage;

	if (coverage->times_threads && !profile->options.live)
		vec_push(&profile->unsampled.exits,
			 (struct thread_exit){ timed_sample_of(profile, item),
					       exit_cost(coverage, item->thread) });
}

static void share_among_exits(struct profile *profile, u64 time)
{
	double costs = 0, amount = (double)MIN(time, INT64_MAX);

	vec_foreach(exit, &profile->unsampled.exits)
		costs += exit->cost;
	vec_foreach(exit, &profile->unsampled.exits) {
		exit->timed_sample.period = (u64)(amount * (exit->cost / costs));
		add_piece(profile, exit->timed_sample);
	}
	profile->unsampled.exits.len = 0;
}

void unsampled_add(struct profile *profile, const struct item *item)
{
	if (item->record.type == PERF_RECORD_EXIT && item->thread)
		note_exit(profile, item);
	else if (item->unsampled.time && item->thread)
		spread_over_life(profile, item);
	else if (item->unsampled.time && !profile->options.live)
		share_among_exits(profile, item->unsampled.time);
}

void unsampled_settle(struct profile *profile)
{
	u64 unsampled = 0, all = 0;

	vec_foreach(leaf, &profile->leaves) {
		const struct stack *stack = &profile->stacks.items[leaf->stack];

		if (profile->origins.items[stack->origin].event == 0)
			all += leaf->weight.period;
		if (stack->location == LOCATION_UNSAMPLED)
			unsampled += leaf->weight.period;
	}
	profile->unsampled.shown = percent(unsampled, all) >= LEAST_UNSAMPLED_PERCENT;
	if (profile->unsampled.shown && profile->unsampled.span.first) {
		time_span_include(&profile->span, profile->unsampled.span.first);
		time_span_include(&profile->span, profile->unsampled.span.last);
	}
}

void unsampled_agree(struct profile *one, struct profile *other)
{
	bool both_know =
		one->pipeline->coverage.times_threads && other->pipeline->coverage.times_threads;
	bool shown = both_know && (one->unsampled.shown || other->unsampled.shown);

	one->unsampled.shown = shown;
	other->unsampled.shown = shown;
}
