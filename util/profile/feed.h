/* A profile of the last half minute, which a thread keeps filling from a capture. */
#pragma once

#include "util/capture/capture.h"
#include "util/profile/selection.h"

struct feed_options {
	struct profile_options profile;
	u64 interval;  /* between updates, in nanoseconds */
	u64 half_life; /* of a sample's weight; 0 for no decay */
};

enum feed_state {
	FEED_RUNNING,
	FEED_PAUSED,
	FEED_ENDED
};

struct feed;

/* The capture must have started. The caller holds the result, as by feed_hold(). */
NEVER_NULL struct feed *feed_start(struct capture *capture, const struct feed_options *options);
/* Stops the capture and frees all. Gives what went wrong with it, if anything did. */
MUST_USE struct error *feed_finish(struct feed *feed);

/* Samples are added only while nobody holds it. All that follows needs it held. */
void feed_hold(struct feed *feed);
void feed_release(struct feed *feed);

NEVER_NULL struct profile *feed_profile(const struct feed *feed);
/* Whether it is time for an update. */
bool feed_is_due(const struct feed *feed);
/* Releases it until then. */
void feed_await(struct feed *feed);
/* Makes the profile ready for a new graph, as old ones no longer fit it, and sets the decay. */
void feed_advance(struct feed *feed, struct selection *selection);
/* The time that the samples cover, as of the last update. */
void feed_span(const struct feed *feed, u64 *from, u64 *until);

/* While paused, time stands still and new samples are dropped. */
void feed_toggle_pause(struct feed *feed);
enum feed_state feed_state(const struct feed *feed);
/* Whether a signal, or a failure, asks for mprof to end. */
bool feed_interrupted(const struct feed *feed);
