#include "util/query/live_profile.h"

#include "util/base/log.h"
#include "util/base/threads.h"
#include "util/pipeline/upkeep.h"
#include "util/profile/forget.h"
#include "util/profile/unsampled.h"
#include "util/workload/signals.h"

#define WINDOW (30 * NSEC_PER_SEC)
#define FIRST_INTERVAL (400 * NSEC_PER_MSEC)

enum {
	MOST_SAMPLES = 250000,
	FEW_STACKS = 20000
};

struct live_profile {
	struct source source; /* the capture's, but it lets go of the lock while it waits */
	struct capture *capture;
	struct live_profile_options options;
	struct profile *profile;
	pthread_t reader;
	pthread_mutex_t lock;
	pthread_cond_t changed;

	u64 now, due_at;
	size_t compact_at; /* how large the profile may grow before the next compacting */
	bool paused, ended, end_shown;
	struct error *error;
};

static bool next_record(struct source *source, struct record *record)
{
	struct live_profile *live = CONTAINER_OF(source, struct live_profile, source);
	struct source *input = capture_source(live->capture);

	live_profile_release(live);
	bool more = input->next(input, record);

	live_profile_hold(live);
	source->error = TAKE(input->error);
	return more;
}

static void leave_open(struct source *source)
{
}

static void read_samples(void *context)
{
	struct live_profile *live = context;
	struct item item;

	assert_thread(THREAD_LIVE_PROFILE);
	live_profile_hold(live);
	while (pipeline_next(live->profile->pipeline, &item)) {
		/* The second test matters only if the updates stall, as on a blocked terminal. */
		if (!live->paused && live->profile->timed_samples.len < 4 * MOST_SAMPLES)
			profile_add(live->profile, &item);
	}
	live->error = pipeline_end(live->profile->pipeline);
	live->ended = true;
	pthread_cond_signal(&live->changed);
	live_profile_release(live);
}

struct live_profile *live_profile_start(struct capture *capture,
					const struct live_profile_options *options)
{
	const struct source *input = capture_source(capture);
	u64 now = clock_now(CLOCK_MONOTONIC);
	struct live_profile *live =
		NEW(struct live_profile, { next_record, leave_open, input->name, input->header },
		    capture, *options, .lock = PTHREAD_MUTEX_INITIALIZER,
		    .changed = PTHREAD_COND_INITIALIZER, .now = now, .compact_at = FEW_STACKS);

	live->options.profile.live = live->options.profile.keep_timed_samples = true;
	live->profile = profile_new(&live->source, &live->options.profile);
	live->due_at = now + options->interval;
	live_profile_hold(live);
	if (log_error(thread_start(&live->reader, THREAD_LIVE_PROFILE, read_samples, live)))
		abort();
	return live;
}

struct error *live_profile_finish(struct live_profile *live)
{
	live->paused = true;
	capture_stop(live->capture);
	live_profile_release(live);
	pthread_join(live->reader, NULL);

	struct error *err = live->error;

	profile_free(live->profile);
	free(live);
	return err;
}

void live_profile_hold(struct live_profile *live)
{
	pthread_mutex_lock(&live->lock);
}

void live_profile_release(struct live_profile *live)
{
	pthread_mutex_unlock(&live->lock);
}

struct profile *live_profile_profile(const struct live_profile *live)
{
	return live->profile;
}

bool live_profile_is_due(const struct live_profile *live)
{
	if (live->ended)
		return !live->end_shown;
	return !live->paused && clock_now(CLOCK_MONOTONIC) >= live->due_at;
}

void live_profile_await(struct live_profile *live)
{
	const struct timespec due = { (time_t)(live->due_at / NSEC_PER_SEC),
				      (long)(live->due_at % NSEC_PER_SEC) };

	while (!live_profile_is_due(live))
		pthread_cond_clockwait(&live->changed, &live->lock, CLOCK_MONOTONIC, &due);
}

static bool is_in_set(void *set, struct binary *binary)
{
	return map_get(set, (uintptr_t)binary);
}

static void close_unused_binaries(struct profile *profile)
{
	AUTO(map_free) struct map used = { 0 };

	vec_foreach(location, &profile->locations)
		set_add(&used, (uintptr_t)location->binary);
	upkeep_close_binaries(profile->pipeline, is_in_set, &used);
}

static size_t size_of(const struct profile *profile)
{
	return profile->stacks.len + profile->tasks.len + profile->processes.all.len;
}

void live_profile_advance(struct live_profile *live, struct selection *selection)
{
	struct profile *profile = live->profile;
	size_t old = profile->timed_samples.len - MIN(profile->timed_samples.len, MOST_SAMPLES);

	assert_thread(THREAD_MAIN);
	if (!live->paused && !live->end_shown)
		live->now = clock_now(CLOCK_MONOTONIC);
	live->end_shown = live->ended;
	live->due_at =
		live->now + (profile->span.first ? live->options.interval
						 : MIN(live->options.interval, FIRST_INTERVAL));
	while (old < profile->timed_samples.len &&
	       profile->timed_samples.items[old].time + WINDOW < live->now)
		old++;
	profile_forget(profile, old);
	profile_settle(profile);
	unsampled_settle(profile);
	if (size_of(profile) >= live->compact_at) {
		profile_compact(profile);
		live->compact_at = FEW_STACKS + size_of(profile) * 3 / 2;
	}
	if (upkeep_is_due(profile->pipeline))
		close_unused_binaries(profile);
	upkeep_forget_jit_code(profile->pipeline);
	selection->half_life = live->options.half_life;
}

void live_profile_span(const struct live_profile *live, u64 *from, u64 *until)
{
	const struct profile *profile = live->profile;
	u64 window_start = live->now - MIN(live->now, WINDOW);

	*from = MAX(window_start, MIN(profile->span.first, live->now));
	*until = live->now + 1;
	if (profile->timed_samples.len >= MOST_SAMPLES)
		*from = MIN(profile->timed_samples.items[0].time, live->now);
}

void live_profile_toggle_pause(struct live_profile *live)
{
	live->paused = !live->paused;
}

enum live_profile_state live_profile_state(const struct live_profile *live)
{
	if (live->end_shown)
		return LIVE_ENDED;
	return live->paused ? LIVE_PAUSED : LIVE_RUNNING;
}

bool live_profile_interrupted(const struct live_profile *live)
{
	return live->ended && (live->error || signals_interrupted());
}
