/*
 * A graph is a profile as some sort keys see it. A row is one line of the report's table: all that
 * has the same value for each key. A call is a node in the tree of call paths, in which inlined
 * frames are calls too, folded frames are not, and paths that read the same are merged.
 *
 * The rows and calls are built once. A selection then weighs them, as often as it changes. Rows
 * do not depend on calls, which can take more memory than the whole profile.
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
	u32 frame; /* an example */
	u32 row : 31;
	bool recurs : 1; /* one of its callers is in the same row */
};

/* Consecutive stacks, each of which is the parent of the next. */
struct stack_run {
	u32 parent, first, end;
};

struct graph {
	const struct profile *profile;
	struct sort_keys keys;
	struct weights weights;
	bool has_states; /* see states.h */

	struct folder folder;
	bool folds_inlines;
	bool *is_focus; /* by function; NULL unless stacks start at the focus */

	/* Origins or frames in one group agree in every key. Frames with one label read the same.
	 */
	u32_vec origin_groups, frame_groups, frame_labels;

	VEC(struct row) rows;
	struct map row_of_groups;
	VEC(struct stack_run) runs; /* all the stacks, depth first */

	VEC(struct call) calls;
	u32_vec call_of_stack;
	u32_vec next_in_row;       /* by call */
	struct map origin_of_call; /* an example, for each call just below the root */

	/*
	 * The leaves in the order of their calls, so that those in or under a call are neighbours.
	 * A call's weight is then the difference of two running sums.
	 */
	u32_vec leaves;
	u32_vec leaves_before; /* by call, and one more for the end */
	VEC(struct weight) sums;
	VEC(struct state_times) state_sums;
};

NEVER_NULL struct graph *graph_new(const struct profile *profile, const struct sort_keys *keys,
				   const struct folding *folding);
/* For a table alone. */
NEVER_NULL struct graph *graph_new_without_calls(const struct profile *profile,
						 const struct sort_keys *keys,
						 const struct folding *folding);
void graph_free(struct graph *graph);
DEFINE_DROP(graph)

/* Sets the weights of every row and call. */
void graph_weigh(struct graph *graph, const struct selection *selection);

/* What a running sum has gained. */
static inline struct weight weight_since(struct weight before, struct weight now)
{
	return (struct weight){ now.period - before.period, now.samples - before.samples };
}

/* Of the samples that end in the calls from `first` to just before `end`. */
static inline struct weight calls_weight(const struct graph *graph, u32 first, u32 end)
{
	const u32 *before = graph->leaves_before.items;

	return weight_since(graph->sums.items[before[first]], graph->sums.items[before[end]]);
}

static inline struct weight call_self(const struct graph *graph, u32 call)
{
	return calls_weight(graph, call, call + 1);
}

static inline struct weight call_total(const struct graph *graph, u32 call)
{
	return calls_weight(graph, call, graph->calls.items[call].end);
}

static inline const char *row_text(const struct graph *graph, const struct row *row,
				   enum sort_key key, struct buffer *scratch)
{
	return sort_key_text(graph->profile, key, row->origin, row->frame, scratch);
}

/*
 * The function's name, with its line or file if those are keys. A call with no frame gives its
 * values for the keys such as comm. The text may be put in `scratch`.
 */
NEVER_NULL const char *call_text(const struct graph *graph, u32 call, struct buffer *scratch);
/* The same for a drawing, where a command line has its brief form. */
NEVER_NULL const char *call_caption(const struct graph *graph, u32 call, struct buffer *scratch);

/* Equal for calls that read the same. A call with no frame has a label of its own. */
static inline u32 call_label(const struct graph *graph, u32 call)
{
	u32 frame = graph->calls.items[call].frame;

	return frame ? graph->frame_labels.items[frame] : ~call;
}

static inline double graph_percent(const struct graph *graph, struct weight weight)
{
	return percent(weight.period, graph->weights.total.period);
}
