/*
 * Blocks index the timed samples of a long recording, so that a view over time need not read them
 * all. A block is a few hundred consecutive samples of one thread and one origin, and is either all
 * samples or all unsampled time. A query skips the blocks outside its slice, and takes whole those
 * inside. The last samples, and all those of a live profile, are in one block with no bounds.
 */
#pragma once

#include "util/profile/profile.h"

/* A stretch of time, and a thread or 0 for all. */
struct slice {
	u64 from, until;
	u32 task;
};

/* The last block has only `first`. */
struct block {
	size_t first, end; /* in the timed samples */
	u32 task, stack;   /* the stack is an example */
	u64 from, to;      /* the start of the earliest period, and the latest time */
	struct weight weight;
};

/* For a finished profile. Moves samples, so that they are in time order only within a block. */
void blocks_build(struct profile *profile);

/* The next block that may have samples in the slice, or NULL. The first comes after NULL. */
const struct block *blocks_next(const struct profile *profile, struct slice slice,
				const struct block *previous);

static inline bool block_is_within(const struct block *block, struct slice slice)
{
	return block->task && block->from >= slice.from && block->to < slice.until;
}

static inline size_t block_length(const struct profile *profile, const struct block *block)
{
	return (block->task ? block->end : profile->timed_samples.len) - block->first;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define blocks_foreach(each, profile, slice) \
	for (const struct block *each = NULL; (each = blocks_next(profile, slice, each));)

#define block_foreach(sample, profile, block)                                                     \
	for (const struct timed_sample *sample = &(profile)->timed_samples.items[(block)->first], \
				       *end_ = sample + block_length(profile, block);             \
	     sample < end_; sample++)

/* Visits at least the timed samples that are in the slice. */
#define slice_foreach(sample, profile, slice)  \
	blocks_foreach(block_, profile, slice) \
		block_foreach(sample, profile, block_)
/* NOLINTEND(bugprone-macro-parentheses) */
