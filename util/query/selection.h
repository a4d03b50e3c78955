/*
 * A selection is a part of a loaded profile, such as one thread or one second. Weighing it gives
 * the weight that each stack has in that part. A filter (util/profile/filter.h) is different: it is
 * fixed before the recording is read.
 */
#pragma once

#include "util/profile/blocks.h"
#include "util/profile/folding.h"
#include "util/profile/metric.h"

/* Anything left zero selects everything. Strings are the profile's own. */
struct selection {
	const struct metric *metric;
	const char *comm;             /* threads of this name */
	const char *dso;              /* samples taken in this binary, */
	const struct folder *folder;  /* after this folding */
	const struct function *focus; /* stacks through a function with its name and binary */
	/* These need the profile's timed samples. */
	bool without_idle;       /* leave out the threads that never woke */
	const struct task *task; /* by its pid and tid */
	u64 from, until;
	u64 half_life; /* with this, a sample weighs less the older it is than the newest */
};

struct block_weight {
	bool is_known;
	struct weight weight;
};

struct weights {
	VEC(struct weight) of_leaves;
	VEC(bool) selected; /* by stack: whether its samples pass, leaving aside task and time */
	bool is_by_origin;  /* what is selected does not depend on the frames */
	VEC(struct block_weight) of_blocks; /* filled in on demand: see timeline_weigh_block() */
	struct weight total;
	u64 truncated; /* samples */
	u64 unsampled; /* the part of the total period that has none */
};

/* Of the samples that end in a stack. */
static inline struct weight stack_weight(const struct profile *profile,
					 const struct weights *weights, u32 stack)
{
	u32 leaf = profile->stacks.items[stack].leaf;

	/* A live profile may have grown since. */
	return weights->of_leaves.items[leaf < weights->of_leaves.len ? leaf : 0];
}

/* Reuses the memory that `out` already has. */
void selection_weigh(const struct profile *profile, const struct selection *selection,
		     struct weights *out);
void weights_free(struct weights *weights);
