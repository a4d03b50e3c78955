/* The processes of a stretch of time as a tree, with each one's children in order of birth. */
#pragma once

#include "util/query/timeline.h"

struct process_node {
	u32 process; /* in the profile's processes */
	u32 depth;
	struct weight weight; /* its own, without its children's */
	u32 busiest;          /* of its tasks; 0 if it has no samples */
};

typedef VEC(struct process_node) process_tree;

/*
 * In preorder. It has those that were born in the slice or have samples there, and their ancestors.
 * Of wall-clock time only the running counts, as the whole is just each one's lifetime.
 */
process_tree process_tree_of(const struct graph *graph, const struct metric *metric,
			     struct slice slice);
