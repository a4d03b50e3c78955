/*
 * Spends overhead on short threads only while there are some.
 *
 * A thread that lives for less than a period gets no sample, so the rate is raised while such
 * threads are a large share of the CPU time. The kernel gives a new thread the rate of the original
 * event, the one that mprof opened, and the thread keeps it for life.
 *
 * SWITCH records are the only way to time short threads. Each costs about a third of a
 * microsecond, so they are turned off while threads switch far more often than they are born.
 */
#pragma once

#include "util/capture/cpu_times.h"
#include "util/events/counters.h"

struct pacing {
	const struct counters *counters; /* those of the first event are paced */
	u64 usual_period, short_period;  /* equal if the rate is not to change */
	const struct counters *switches; /* NULL if they are not to be turned off */

	u64 period;           /* of the originals; 0 until it has been changed */
	double position;      /* of a short period in its range, from 0 to 1 */
	u64 next_raise;       /* the earliest, as each takes a system call for every counter */
	struct map originals; /* by thread and id */
	double switch_rate;   /* a second, as last measured; fades while they are off */

	u64 window_start; /* of the time that the next two cover */
	struct activity activity;
	u64 sampled_time;
};

/* Takes in a sample, and corrects its period if that is out of date. */
void pacing_note_sample(struct pacing *pacing, const struct record *record,
			const struct sample *sample);
/* Adjusts the counters to what has happened since the last call. */
void pacing_update(struct pacing *pacing, struct activity activity, struct cpu_times *times);
bool pacing_is_raised(const struct pacing *pacing);
void pacing_free(struct pacing *pacing);
