/*
 * A profile as some sort keys see it: a table of rows, and a tree of calls with inlined frames
 * spread out and equal paths merged. Its shape is built once; any selection then weighs it.
 */
#pragma once

#include "util/query/keys.h"
#include "util/query/selection.h"

/* Row 0 stands for calls that are in no row. */
struct row {
	u32 origin, frame; /* one example of each */
	u32 first_call;
	bool is_marker; /* [truncated], which a table leaves out */
	struct weight self;
	struct weight total; /* each sample once, however deep the recursion */
};

/*
 * Calls are in preorder, so the descendants of call i are those between i and its `end`. Call 0
 * is the root of all. Below it is one call for each value of the keys such as comm, with no frame.
 */
struct call {
	u32 parent, end;
	u32 origin, frame; /* examples */
	u32 label;         /* equal for calls that read the same */
	u32 row, next_in_row;
	u32 first_leaf : 31;
	bool recurs : 1; /* one of its callers is in the same row */
	struct weight self, total;
};

struct graph {
	const struct profile *profile;
	struct sort_keys keys;
	VEC(struct row) rows;
	VEC(struct call) calls;
	u32_vec call_of_stack;
	u32_vec next_leaf; /* by leaf: another that ends in the same call */
	struct weights weights;
};

NEVER_NULL struct graph *graph_new(const struct profile *profile, const struct sort_keys *keys,
				   bool inlines);
void graph_free(struct graph *graph);
DEFINE_DROP(graph)

void graph_weigh(struct graph *graph, const struct selection *selection);

static inline const char *row_text(const struct graph *graph, const struct row *row,
				   enum sort_key key, struct buffer *scratch)
{
	return sort_key_text(graph->profile, key, row->origin, row->frame, scratch);
}

/* The function's name, with its line if the keys have that; for a call with no frame, the rest. */
NEVER_NULL const char *call_text(const struct graph *graph, const struct call *call,
				 struct buffer *scratch);

static inline double graph_percent(const struct graph *graph, struct weight weight)
{
	u64 whole = graph->weights.total.period;

	return whole ? 100.0 * (double)weight.period / (double)whole : 0;
}
