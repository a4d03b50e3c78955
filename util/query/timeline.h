/*
 * Queries for the timeline: which threads and functions were busy, and when. They read the
 * profile's timed samples, and count those whose stacks `weights` has selected.
 */
#pragma once

#include "util/profile/state.h"
#include "util/query/graph.h"
#include "util/query/histogram.h"

/* When a column starts, if the slice is cut into `width` of them. */
static inline u64 slice_time_at(struct slice slice, size_t column, size_t width)
{
	return slice.from + (u64)((unsigned __int128)(slice.until - slice.from) * column / width);
}

static inline bool timeline_selects(const struct weights *weights,
				    const struct timed_sample *sample)
{
	/* A live profile may have gained stacks since it was weighed. */
	return sample->stack < weights->selected.len && weights->selected.items[sample->stack];
}

/* What a sample weighs in the slice; false if it does not count there. */
static inline bool timeline_weigh(const struct profile *profile, const struct weights *weights,
				  struct slice slice, const struct timed_sample *sample,
				  struct weight *weight)
{
	return (!slice.task || sample->task == slice.task) && timeline_selects(weights, sample) &&
	       timed_sample_weight(profile, sample, slice.from, slice.until, weight);
}

/* What the selected samples of a block weigh. Not for the last block. */
struct weight timeline_weigh_block(const struct profile *profile, const struct weights *weights,
				   const struct block *block);

/* The tasks with samples in the slice, heaviest first. */
portion_vec timeline_threads(const struct profile *profile, const struct weights *weights,
			     struct slice slice);
/* The same for the functions that the samples were taken in. Each index is a frame. */
portion_vec timeline_functions(const struct graph *graph, struct slice slice);

/* Among the weighed samples, the task that spends most in or under a row; 0 if none does. */
u32 timeline_busiest(const struct graph *graph, u32 row, struct slice slice);

/*
 * Cuts the slice into `width` buckets, and gives the period in each: a strip for each of `count`
 * tasks, one after another. Task 0 stands for all. A period that is a time is spread over the time
 * before its sample.
 */
NEVER_NULL struct state_times *timeline_strips(const struct graph *graph,
					       const struct metric *metric, struct slice slice,
					       const struct portion *tasks, size_t count,
					       size_t width);
