/*
 * Recovers from lost records of mappings. Any process may have changed its code unseen, so the
 * recording is told to forget all mappings, and they are then read again from /proc.
 */
#pragma once

#include "util/capture/cpu_times.h"
#include "util/events/counters.h"

struct remap {
	const struct header *header;
	const struct counters *trackers; /* the events that report mappings */
	const struct cpu_times *times;   /* knows the recorded processes; NULL if all are */
	u64 records_lost;
	u32_vec unread; /* processes */
};

/* Call when a ring has been too full since that time to be sure of any record. */
void remap_after_overflow(struct remap *remap, u64 since, struct buffer *out);
/* Reads a few more processes: never so many that the rings fill again. */
void remap_continue(struct remap *remap, struct buffer *out);
