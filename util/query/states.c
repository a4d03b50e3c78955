#include "util/query/states.h"

/* As calls_weight(). */
static struct state_times calls_states(const struct graph *graph, u32 first, u32 end)
{
	const struct state_times *sums = graph->state_sums.items;
	const u32 *before = graph->leaves_before.items;
	struct state_times times = { 0 };

	for (size_t state = 0; graph->has_states && state < STATE_COUNT; state++)
		times.in[state] = sums[before[end]].in[state] - sums[before[first]].in[state];
	return times;
}

struct state_times call_total_states(const struct graph *graph, u32 call)
{
	return calls_states(graph, call, graph->calls.items[call].end);
}

struct state_times graph_total_states(const struct graph *graph)
{
	struct state_times times = { 0 };

	if (graph->has_states)
		vec_foreach(row, &graph->rows)
			state_times_add(&times, row->self_states);
	return times;
}

struct state_times tree_node_states(const struct graph *graph, const struct tree_node *node)
{
	struct state_times times = { 0 };

	if (!graph_has_states(graph))
		return times;
	vec_foreach(member, &node->members)
		state_times_add(&times,
				node->direction == TOWARDS_CALLEES
					? call_total_states(graph, member->call)
					: calls_states(graph, member->start, member->start + 1));
	return times;
}
