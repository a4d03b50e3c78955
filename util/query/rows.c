/*
 * Finds a graph's rows, and weighs them. One walk down the tree of stacks keeps a running sum of
 * the samples passed. A row's Total is what that sum gains while the row is on the path.
 */
#include <assert.h>

#include "util/query/graph_parts.h"

enum {
	RUNS_AHEAD = 6
};

/* A run, and those that hang from its stacks. */
struct found_run {
	struct stack_run run;
	u32 first_branch;
};

struct branch {
	u64 parent; /* a stack */
	u32 run;
};

typedef VEC(struct found_run) found_run_vec;

static void add_row(struct graph *graph, u32 origin, u32 frame)
{
	u32 group = graph->frame_groups.items[frame];
	struct map_entry *entry = map_entry(&graph->row_of_groups,
					    pair_key(graph->origin_groups.items[origin], group));

	if (!entry->value) {
		entry->value = graph->rows.len;
		vec_push(&graph->rows, (struct row){ origin, .is_marker = group == MARKER_GROUP });
	}
	graph->rows.items[entry->value].frame = frame;
}

/* Frames that fold get rows too, which never weigh anything. */
static void add_rows_of(struct graph *graph, const struct stack *stack)
{
	const struct location *location = &graph->profile->locations.items[stack->location];

	for (u32 i = location->frame_count; i--;)
		add_row(graph, stack->origin, location->first_frame + i);
	if (!stack->parent && !(sort_keys_mask(&graph->keys) & FRAME_KEYS))
		add_row(graph, stack->origin, 0);
}

/* A run is followed by its branches, the deepest first, so that the path only has to shrink. */
static void order_runs(struct graph *graph, found_run_vec *found)
{
	AUTO_VEC VEC(struct branch) branches = { 0 };
	AUTO_VEC u32_vec pending = { 0 };
	size_t next = 0;

	for (u32 i = 1; i < found->len; i++)
		vec_push(&branches, (struct branch){ found->items[i].run.parent, i });
	vec_sort_by_key(&branches, parent);
	vec_foreach(each, found) {
		while (next < branches.len && branches.items[next].parent < each->run.first)
			next++;
		each->first_branch = next;
	}
	vec_push(&pending, 0);
	while (pending.len) {
		const struct found_run *each = &found->items[pending.items[--pending.len]];

		vec_push(&graph->runs, each->run);
		for (size_t i = each->first_branch;
		     i < branches.len && branches.items[i].parent < each->run.end; i++)
			vec_push(&pending, branches.items[i].run);
	}
}

void rows_build(struct graph *graph)
{
	const struct profile *profile = graph->profile;
	AUTO_FREE u32 *last_group = xcalloc(profile->locations.len, sizeof(*last_group));
	AUTO_VEC found_run_vec found = { 0 };

	vec_extend_to(&graph->rows, 1);
	/* The roots hang from stack 0. */
	vec_push(&found, (struct found_run){ { .end = 1 } });
	for (u32 i = 1; i < profile->stacks.len; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		u32 parent = folder_parent(&graph->folder, stack);
		u32 group = graph->origin_groups.items[stack->origin];

		if (parent != i - 1)
			vec_push(&found, (struct found_run){ { parent, i } });
		vec_last(&found).run.end = i + 1;
		if (EXCHANGE(last_group[stack->location], group) != group)
			add_rows_of(graph, stack);
	}
	order_runs(graph, &found);
}

/* A frame on the path, or the origin at its start. */
struct step {
	u32 stack, row;
	struct weight sum_before;
};

struct walk {
	struct graph *graph;
	struct known_row *known;
	u32 *steps_in_row;
	VEC(struct step) path;
	u32 origin_group;
	enum thread_state state;
	struct weight sum;
};

static inline void enter_frame(struct walk *walk, u32 stack, u32 frame)
{
	u32 row = graph_row_of(walk->graph, walk->known, walk->origin_group, frame);

	walk->steps_in_row[row]++;
	vec_push(&walk->path, (struct step){ stack, row, walk->sum });
}

/* Leaves the steps below a stack. They have higher numbers, as a parent comes first. */
static inline void return_to(struct walk *walk, u32 stack)
{
	while (walk->path.len && vec_last(&walk->path).stack > stack) {
		const struct step *step = &walk->path.items[--walk->path.len];
		struct row *row = &walk->graph->rows.items[step->row];
		struct weight gained = weight_since(step->sum_before, walk->sum);
		/* Only the outermost step of a row counts. A branch here is hard to predict. */
		bool counts = !--walk->steps_in_row[step->row];

		row->total.period += counts * gained.period;
		row->total.samples += counts * gained.samples;
		row->total_states.in[walk->state] += counts * gained.period;
	}
}

static void enter_stack(struct walk *walk, u32 index)
{
	struct graph *graph = walk->graph;
	const struct stack *stack = &graph->profile->stacks.items[index];

	if (!stack->parent) {
		walk->origin_group = graph->origin_groups.items[stack->origin];
		walk->state = stack_state(graph->profile, index);
		enter_frame(walk, index, 0);
	}

	struct frame_range frames = graph_frames_of(graph, stack, walk->path.len > 1);

	while (frames.count--)
		enter_frame(walk, index, frames.first + frames.count);
	if (!stack->leaf)
		return;
	assert(walk->path.len); /* it starts with the origin */

	struct weight weight = stack_weight(graph->profile, &graph->weights, index);
	struct row *row = &graph->rows.items[vec_last(&walk->path).row];

	weight_add(&walk->sum, weight);
	weight_add(&row->self, weight);
	row->self_states.in[walk->state] += weight.period;
}

/* Runs lie all over memory. A run's last stack is fetched first, as it tells where its weight is.
 */
static void prefetch_runs(const struct graph *graph, const struct stack_run *run)
{
	const struct stack *stacks = graph->profile->stacks.items;
	const struct stack_run *near = run + RUNS_AHEAD, *far = near + RUNS_AHEAD;

	prefetch(&stacks[far->first], MIN(far->end - far->first, 64) * sizeof(*stacks));
	prefetch(&stacks[far->end - 1], 1);
	prefetch(&graph->weights.of_leaves.items[stacks[near->end - 1].leaf], 1);
}

void rows_weigh(struct graph *graph)
{
	AUTO_FREE struct known_row *known = xcalloc(graph->frame_groups.len, sizeof(*known));
	AUTO_FREE u32 *steps_in_row = xcalloc(graph->rows.len, sizeof(*steps_in_row));
	struct walk walk = { graph, known, steps_in_row };

	vec_foreach(row, &graph->rows) {
		row->self = row->total = (struct weight){ 0 };
		row->self_states = row->total_states = (struct state_times){ 0 };
	}
	vec_foreach(run, &graph->runs) {
		if (&vec_last(&graph->runs) - run >= 2 * RUNS_AHEAD)
			prefetch_runs(graph, run);
		return_to(&walk, run->parent);
		for (u32 stack = MAX(run->first, 1); stack < run->end; stack++)
			enter_stack(&walk, stack);
	}
	return_to(&walk, 0);
	vec_free(&walk.path);
}
