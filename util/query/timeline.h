/* When each thread was busy. These read a profile's timed samples, of the stacks that are selected.
 */
#pragma once

#include "util/query/graph.h"

/* A stretch of time, and a thread or 0 for all. */
struct slice {
	u64 from, until;
	u32 task;
};

/* The weight of a task, or of a function by one of its frames. */
struct portion {
	u32 index;
	struct weight weight;
};

typedef VEC(struct portion) portion_vec;

/* Each of these two gives those with samples in the slice, heaviest first. */
portion_vec timeline_threads(const struct profile *profile, const struct weights *weights,
			     struct slice slice);
portion_vec timeline_functions(const struct profile *profile, const struct weights *weights,
			       struct slice slice, bool inlines);

/* Among the weighed samples, the task that spends most in or under a row; 0 if none does. */
u32 timeline_busiest(const struct graph *graph, u32 row, struct slice slice);

/*
 * Cuts the slice into `width` buckets, and gives the period in each: a strip for each of `count`
 * tasks, one after another. Periods that are times are spread over the time that they stand for.
 */
NEVER_NULL double *timeline_strips(const struct profile *profile, const struct weights *weights,
				   struct slice slice, bool spread, const struct portion *tasks,
				   size_t count, size_t width);
