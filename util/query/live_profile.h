/*
 * The profile that `top` shows: the last half minute of a capture. One thread keeps adding samples
 * to it, and the main thread queries it. A lock gives it to one of them at a time.
 */
#pragma once

#include "util/capture/capture.h"
#include "util/query/selection.h"

struct live_profile_options {
	struct profile_options profile;
	u64 interval;  /* between updates, in nanoseconds */
	u64 half_life; /* of a sample's weight; 0 for no decay */
};

enum live_profile_state {
	LIVE_RUNNING,
	LIVE_PAUSED,
	LIVE_ENDED
};

struct live_profile;

/* The capture must have started. The caller holds the result, as by live_profile_hold(). */
NEVER_NULL struct live_profile *live_profile_start(struct capture *capture,
						   const struct live_profile_options *options);
/* Stops the capture and frees all. Gives what went wrong with it, if anything did. */
MUST_USE struct error *live_profile_finish(struct live_profile *live);

/* Samples are added only while nobody holds it. All that follows needs it held. */
void live_profile_hold(struct live_profile *live);
void live_profile_release(struct live_profile *live);

NEVER_NULL struct profile *live_profile_profile(const struct live_profile *live);
/* Whether it is time for an update. */
bool live_profile_is_due(const struct live_profile *live);
/* Releases it until then. */
void live_profile_await(struct live_profile *live);
/* Makes the profile ready for a new graph, as old ones no longer fit it, and sets the decay. */
void live_profile_advance(struct live_profile *live, struct selection *selection);
/* The time that the samples cover, as of the last update. */
void live_profile_span(const struct live_profile *live, u64 *from, u64 *until);

/* While paused, time stands still and new samples are dropped. */
void live_profile_toggle_pause(struct live_profile *live);
enum live_profile_state live_profile_state(const struct live_profile *live);
/* Whether a signal, or a failure, asks for mprof to end. */
bool live_profile_interrupted(const struct live_profile *live);
