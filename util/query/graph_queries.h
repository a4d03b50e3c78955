/*
 * Queries on a weighed graph: a row's callers and callees, a call's children, search, and
 * identities, which find the same row or call in another graph.
 */
#pragma once

#include "util/query/call_tree.h"
#include "util/query/histogram.h"

/*
 * Replaces the rows that call a row directly, and those that it calls. They are indexed by enum
 * direction, and heaviest first. A sample counts once, however often the call is on its stack.
 */
void row_neighbours(const struct graph *graph, u32 row, portion_vec out[2]);

/* The heaviest row that is of a function; 0 if none has samples. */
u32 row_of_function(const struct graph *graph, const struct function *function);

/*
 * An identity is a hash of the text that a row or call shows. Unlike an index, it means the same in
 * the next graph of a live profile, and in the other graph of a diff.
 */
u64 row_identity(const struct graph *graph, u32 row);
u64 call_identity(const struct graph *graph, u32 call);
/* The row that has an identity, or 0. */
u32 row_with_identity(const struct graph *graph, u64 identity);
/* Replaces `path` with the identities of the calls from below the root down to this one. */
void call_path(const struct graph *graph, u32 call, u64_vec *path);
/* Follows as much of a path as has samples. */
u32 call_at_path(const struct graph *graph, const u64_vec *path);

/* Replaces `children` with those of a call that weigh enough: heaviest first, or by name. */
void call_children(const struct graph *graph, u32 call, u64 least_period, bool by_name,
		   u32_vec *children);

/* The calls whose function's name contains some text, in any case. */
struct matches {
	struct weight weight; /* each sample once */
	u32 heaviest;         /* a call, or 0 */
};

struct matches graph_search(const struct graph *graph, const char *text);
