/*
 * A graph is a profile as some sort keys see it. A row is one line of the report's table: all that
 * has the same value for each key. A call is a node in the tree of call paths, in which inlined
 * frames are calls too, folded frames are not, and paths that read the same are merged.
 *
 * The rows and calls are built once. A selection then weighs them, as often as it changes.
 */
#pragma once

#include "util/profile/state.h"
#include "util/query/keys.h"
#include "util/query/selection.h"

/* Row 0 stands for calls that are in no row. */
struct row {
	u32 origin, frame; /* one example of each */
	u32 first_call;
	bool is_marker; /* [truncated], which a table leaves out */
	struct weight self;
	struct weight total; /* each sample once, however deep the recursion */
	struct state_times self_states, total_states; /* see states.h */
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
	struct folder folder;
	VEC(struct row) rows;
	VEC(struct call) calls;
	u32_vec call_of_stack;
	u32_vec next_leaf; /* by leaf: another that ends in the same call */
	struct weights weights;
	VEC(struct state_times) call_states; /* of their totals: see states.h */
};

NEVER_NULL struct graph *graph_new(const struct profile *profile, const struct sort_keys *keys,
				   const struct folding *folding);
void graph_free(struct graph *graph);
DEFINE_DROP(graph)

/* Sets the weights of every row and call. */
void graph_weigh(struct graph *graph, const struct selection *selection);

static inline const char *row_text(const struct graph *graph, const struct row *row,
				   enum sort_key key, struct buffer *scratch)
{
	return sort_key_text(graph->profile, key, row->origin, row->frame, scratch);
}

/*
 * The function's name, with its line or file if those are keys. A call with no frame gives its
 * values for the keys such as comm. The text may be put in `scratch`.
 */
NEVER_NULL const char *call_text(const struct graph *graph, const struct call *call,
				 struct buffer *scratch);

/* A key that is equal for calls that read the same. Calls with no frame have their own labels. */
static inline u64 call_label_key(const struct call *call)
{
	return pair_key(!call->frame, call->label);
}

static inline double graph_percent(const struct graph *graph, struct weight weight)
{
	return percent(weight.period, graph->weights.total.period);
}
