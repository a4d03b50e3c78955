/*
 * Queries for the timeline: which threads and functions were busy, and when. They read the
 * profile's timed samples, and count those whose stacks `weights` has selected.
 */
#pragma once

#include "util/query/graph.h"
#include "util/query/histogram.h"

/* A stretch of time, and a thread or 0 for all. */
struct slice {
	u64 from, until;
	u32 task;
};

/* The tasks with samples in the slice, heaviest first. */
portion_vec timeline_threads(const struct profile *profile, const struct weights *weights,
			     struct slice slice);
/* The same for the functions that the samples were taken in. Each index is a frame. */
portion_vec timeline_functions(const struct profile *profile, const struct weights *weights,
			       struct slice slice, bool inlines);

/* Among the weighed samples, the task that spends most in or under a row; 0 if none does. */
u32 timeline_busiest(const struct graph *graph, u32 row, struct slice slice);

/*
 * Cuts the slice into `width` buckets, and gives the period in each: a strip for each of `count`
 * tasks, one after another. Task 0 stands for all.
 * With `spread`, periods are times, and each is spread over the time before its sample.
 */
NEVER_NULL double *timeline_strips(const struct profile *profile, const struct weights *weights,
				   struct slice slice, bool spread, const struct portion *tasks,
				   size_t count, size_t width);
