#include "util/profile/feed.h"

#include <pthread.h>

#include "util/capture/signals.h"
#include "util/profile/forget.h"
#include "util/profile/unsampled.h"

#define WINDOW (30 * NSEC_PER_SEC)
#define FIRST_INTERVAL (400 * NSEC_PER_MSEC)

enum {
	MOST_MOMENTS = 250000,
	FEW_STACKS = 20000
};

struct feed {
	struct source source; /* the capture's, but it lets go of the lock while it waits */
	struct capture *capture;
	struct feed_options options;
	struct profile *profile;
	pthread_t reader;
	pthread_mutex_t lock;
	pthread_cond_t changed;

	u64 now, due_at;
	size_t compact_at; /* stacks and tasks */
	bool paused, ended, end_shown;
	struct error *error;
};

static bool next_record(struct source *source, struct record *record)
{
	struct feed *feed = CONTAINER_OF(source, struct feed, source);
	struct source *input = capture_source(feed->capture);

	feed_release(feed);
	bool more = input->next(input, record);

	feed_hold(feed);
	source->error = TAKE(input->error);
	return more;
}

static void leave_open(struct source *source)
{
}

static void *read_samples(void *context)
{
	struct feed *feed = context;
	struct item item;

	feed_hold(feed);
	while (pipeline_next(feed->profile->pipeline, &item)) {
		/* The second test matters only if the updates stall, as on a blocked terminal. */
		if (!feed->paused && feed->profile->moments.len < 4 * MOST_MOMENTS)
			profile_add(feed->profile, &item);
	}
	feed->error = pipeline_end(feed->profile->pipeline);
	feed->ended = true;
	pthread_cond_signal(&feed->changed);
	feed_release(feed);
	return NULL;
}

struct feed *feed_start(struct capture *capture, const struct feed_options *options)
{
	const struct source *input = capture_source(capture);
	u64 now = clock_now(CLOCK_MONOTONIC);
	struct feed *feed =
		NEW(struct feed, { next_record, leave_open, input->name, input->header }, capture,
		    *options, .lock = PTHREAD_MUTEX_INITIALIZER,
		    .changed = PTHREAD_COND_INITIALIZER, .now = now, .compact_at = FEW_STACKS);

	feed->options.profile.live = feed->options.profile.keep_moments = true;
	feed->profile = profile_new(&feed->source, &feed->options.profile);
	feed->due_at = now + options->interval;
	feed_hold(feed);
	if (pthread_create(&feed->reader, NULL, read_samples, feed))
		abort();
	return feed;
}

struct error *feed_finish(struct feed *feed)
{
	feed->paused = true;
	capture_stop(feed->capture);
	feed_release(feed);
	pthread_join(feed->reader, NULL);

	struct error *err = feed->error;

	profile_free(feed->profile);
	free(feed);
	return err;
}

void feed_hold(struct feed *feed)
{
	pthread_mutex_lock(&feed->lock);
}

void feed_release(struct feed *feed)
{
	pthread_mutex_unlock(&feed->lock);
}

struct profile *feed_profile(const struct feed *feed)
{
	return feed->profile;
}

bool feed_is_due(const struct feed *feed)
{
	return feed->ended ? !feed->end_shown
			   : !feed->paused && clock_now(CLOCK_MONOTONIC) >= feed->due_at;
}

void feed_await(struct feed *feed)
{
	const struct timespec due = { (time_t)(feed->due_at / NSEC_PER_SEC),
				      (long)(feed->due_at % NSEC_PER_SEC) };

	while (!feed_is_due(feed))
		pthread_cond_clockwait(&feed->changed, &feed->lock, CLOCK_MONOTONIC, &due);
}

void feed_advance(struct feed *feed, struct selection *selection)
{
	struct profile *profile = feed->profile;
	size_t old = profile->moments.len - MIN(profile->moments.len, MOST_MOMENTS);

	if (!feed->paused && !feed->end_shown)
		feed->now = clock_now(CLOCK_MONOTONIC);
	feed->end_shown = feed->ended;
	feed->due_at =
		feed->now + (profile->first_time ? feed->options.interval
						 : MIN(feed->options.interval, FIRST_INTERVAL));
	while (old < profile->moments.len && profile->moments.items[old].time + WINDOW < feed->now)
		old++;
	profile_forget(profile, old);
	profile_settle(profile);
	unsampled_settle(profile);
	if (profile->stacks.len + profile->tasks.len >= feed->compact_at) {
		profile_compact(profile);
		feed->compact_at = FEW_STACKS + (profile->stacks.len + profile->tasks.len) * 3 / 2;
	}
	selection->half_life = feed->options.half_life;
}

void feed_span(const struct feed *feed, u64 *from, u64 *until)
{
	const struct profile *profile = feed->profile;

	*from = MAX(MIN(profile->first_time, feed->now) + WINDOW, feed->now) - WINDOW;
	*until = feed->now + 1;
	if (profile->moments.len >= MOST_MOMENTS)
		*from = MIN(profile->moments.items[0].time, feed->now);
}

void feed_toggle_pause(struct feed *feed)
{
	feed->paused = !feed->paused;
}

enum feed_state feed_state(const struct feed *feed)
{
	return feed->end_shown ? FEED_ENDED : feed->paused ? FEED_PAUSED : FEED_RUNNING;
}

bool feed_interrupted(const struct feed *feed)
{
	return feed->ended && (feed->error || signals_interrupted());
}
