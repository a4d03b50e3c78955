/* Merges a profile's stacks into a graph's tree of calls, and weighs it. */
#include "util/query/graph_parts.h"

/* A call as it is found; the graph gets them in preorder afterwards. There can be millions. */
struct found_call {
	u32 parent : 31;
	bool repeats : 1; /* further up, the same caller calls the same callee */
	u32 example;      /* an origin for a call just below the root, else a frame */
	/* These three are needed one after another. */
	union {
		u32 label, size, place;
	};
};

struct builder {
	struct graph *graph;
	bool folds_recursion;
	VEC(struct found_call) found;
	struct map children;
};

/* Whether the path down to `caller` already has a call from that function to `label`. */
static bool repeats_call(const struct found_call *found, u32 caller, u32 label)
{
	for (u32 at = caller; found[found[at].parent].parent; at = found[at].parent)
		if (found[at].label == label &&
		    found[found[at].parent].label == found[caller].label)
			return true;
	return false;
}

/*
 * The earlier call of `label` that a repeated call folds into, or 0. Only repeats may lie between
 * them, so the stack keeps every function and every pair of caller and callee that it had. All
 * shares then stay true: a;b;a;b;a;c becomes a;b;a;c.
 */
static u32 start_of_cycle(const struct found_call *found, u32 caller, u32 label)
{
	for (; found[caller].label != label; caller = found[caller].parent)
		if (!found[caller].repeats)
			return 0;
	return caller;
}

/* Adds a call, unless it folds into an earlier one. */
static u32 add_call(struct builder *builder, u32 parent, u32 label, u32 example)
{
	const struct found_call *found = builder->found.items;
	bool repeats = builder->folds_recursion && repeats_call(found, parent, label);
	u32 earlier = repeats ? start_of_cycle(found, parent, label) : 0;

	if (earlier)
		return earlier;
	vec_push(&builder->found, (struct found_call){ parent, repeats, example, .label = label });
	return builder->found.len - 1;
}

/* As with stacks, a call that was found straight after its parent is not in the map. */
static u32 call_under(struct builder *builder, u32 parent, u32 label, u32 example)
{
	const struct found_call *next = &builder->found.items[parent + 1];

	if (parent + 1 == builder->found.len)
		return add_call(builder, parent, label, example);
	if (next->parent == parent && next->label == label)
		return parent + 1;

	struct map_entry *entry = map_entry(&builder->children, pair_key(parent, label));

	if (!entry->value)
		entry->value = add_call(builder, parent, label, example);
	return entry->value;
}

static void find_calls(struct builder *builder)
{
	struct graph *graph = builder->graph;
	const struct profile *profile = graph->profile;

	vec_extend_to(&builder->found, 1);
	vec_extend_to(&graph->call_of_stack, profile->stacks.len);
	for (size_t i = 1; i < profile->stacks.len; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		u32 call = graph->call_of_stack.items[folder_parent(&graph->folder, stack)];
		bool has_callers = builder->found.items[call].parent;
		struct frame_range frames = graph_frames_of(graph, stack, has_callers);

		if (!stack->parent)
			call = call_under(builder, 0, graph->origin_groups.items[stack->origin],
					  stack->origin);
		while (frames.count--) {
			u32 frame = frames.first + frames.count;

			call = call_under(builder, call, graph->frame_labels.items[frame], frame);
		}
		graph->call_of_stack.items[i] = call;
	}
}

/* Puts the found calls in preorder. */
static void lay_out_calls(struct graph *graph, struct found_call *found, size_t count)
{
	for (size_t i = 0; i < count; i++)
		found[i].size = 1;
	for (size_t i = count - 1; i > 0; i--)
		found[found[i].parent].size += found[i].size;
	vec_reserve(&graph->calls, count);
	graph->calls.len = count;
	graph->calls.items[0] = (struct call){ .end = 1 };
	found[0].place = 0;
	/* A parent's `end` is where its next child goes, and so is right once all have come. */
	for (size_t i = 1; i < count; i++) {
		u32 parent = found[found[i].parent].place, place = graph->calls.items[parent].end;

		graph->calls.items[parent].end += found[i].size;
		graph->calls.items[place] =
			(struct call){ parent, place + 1, parent ? found[i].example : 0 };
		if (!parent)
			map_entry(&graph->origin_of_call, place)->value = found[i].example;
		found[i].place = place;
	}
	vec_foreach(call, &graph->call_of_stack)
		*call = found[*call].place;
}

/* Gives each call its row, and links each row's calls in order. */
static void assign_rows(struct graph *graph)
{
	AUTO_FREE struct known_row *known = xcalloc(graph->frame_groups.len, sizeof(*known));
	AUTO_FREE struct {
		u32 last, end; /* of the row's calls so far */
	} *rows = xcalloc(graph->rows.len, sizeof(*rows));
	u32 origin_group = 0;

	vec_extend_to(&graph->next_in_row, graph->calls.len);
	for (u32 i = 1; i < graph->calls.len; i++) {
		struct call *call = &graph->calls.items[i];

		if (!call->parent)
			origin_group =
				graph->origin_groups.items[map_get(&graph->origin_of_call, i)];

		u32 row = graph_row_of(graph, known, origin_group, call->frame);

		call->row = row;
		call->recurs = i < rows[row].end;
		rows[row].end = MAX(rows[row].end, call->end);
		if (rows[row].last)
			graph->next_in_row.items[rows[row].last] = i;
		else if (row)
			graph->rows.items[row].first_call = i;
		rows[row].last = i;
	}
}

/* A counting sort. */
static void order_leaves(struct graph *graph)
{
	const struct profile *profile = graph->profile;
	const u32 *call_of_stack = graph->call_of_stack.items;

	vec_extend_to(&graph->leaves, profile->leaves.len);
	vec_extend_to(&graph->leaves_before, graph->calls.len + 1);

	u32 *before = graph->leaves_before.items;

	vec_foreach(leaf, &profile->leaves)
		before[call_of_stack[leaf->stack]]++;
	for (size_t call = 1; call < graph->leaves_before.len; call++)
		before[call] += before[call - 1];
	for (size_t i = 0; i < profile->leaves.len; i++)
		graph->leaves.items[--before[call_of_stack[profile->leaves.items[i].stack]]] = i;
}

void calls_build(struct graph *graph, bool folds_recursion)
{
	struct builder builder = { graph, folds_recursion };

	find_calls(&builder);
	map_free(&builder.children);
	lay_out_calls(graph, builder.found.items, builder.found.len);
	vec_free(&builder.found);
	assign_rows(graph);
	order_leaves(graph);
}

void calls_weigh(struct graph *graph)
{
	const struct profile *profile = graph->profile;
	struct weight sum = { 0 };
	struct state_times state_sum = { 0 };

	graph->sums.len = graph->state_sums.len = 0;
	vec_push(&graph->sums, sum);
	vec_push(&graph->state_sums, state_sum);
	vec_foreach(leaf, &graph->leaves) {
		struct weight weight = graph->weights.of_leaves.items[*leaf];

		weight_add(&sum, weight);
		vec_push(&graph->sums, sum);
		if (!graph->has_states)
			continue;
		state_sum.in[stack_state(profile, profile->leaves.items[*leaf].stack)] +=
			weight.period;
		vec_push(&graph->state_sums, state_sum);
	}
}
