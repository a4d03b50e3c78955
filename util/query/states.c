#include "util/query/states.h"

struct state_times call_self_states(const struct graph *graph, u32 call)
{
	struct state_times times = { 0 };
	u32 first = graph_has_states(graph) ? graph->calls.items[call].first_leaf : 0;

	for (u32 leaf = first; leaf; leaf = graph->next_leaf.items[leaf]) {
		u32 stack = graph->profile->leaves.items[leaf].stack;

		times.in[stack_state(graph->profile, stack)] +=
			graph->weights.of_leaves.items[leaf].period;
	}
	return times;
}

struct state_times call_total_states(const struct graph *graph, u32 call)
{
	return graph_has_states(graph) ? graph->call_states.items[call] : (struct state_times){ 0 };
}

void graph_weigh_states(struct graph *graph, const struct metric *metric)
{
	graph->call_states.len = 0;
	if (!metric || !metric_has_waits(metric))
		return;
	vec_extend_to(&graph->call_states, graph->calls.len);
	vec_foreach(row, &graph->rows)
		row->self_states = row->total_states = (struct state_times){ 0 };
	/* Backwards, so that each call is whole before it is added to its parent. */
	for (size_t i = graph->calls.len - 1; i > 0; i--) {
		const struct call *call = &graph->calls.items[i];
		struct row *row = &graph->rows.items[call->row];
		struct state_times *total = &graph->call_states.items[i];

		if (!call->total.period)
			continue;

		struct state_times self = call_self_states(graph, i);

		state_times_add(total, self);
		state_times_add(&graph->call_states.items[call->parent], *total);
		state_times_add(&row->self_states, self);
		if (!call->recurs)
			state_times_add(&row->total_states, *total);
	}
}

struct state_times tree_node_states(const struct graph *graph, const struct tree_node *node)
{
	struct state_times times = { 0 };

	if (!graph_has_states(graph))
		return times;
	vec_foreach(member, &node->members)
		state_times_add(&times, node->direction == TOWARDS_CALLEES
						? call_total_states(graph, member->call)
						: call_self_states(graph, member->start));
	return times;
}
