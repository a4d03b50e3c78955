/*
 * Splits the weights of a graph by the state that the threads were in. The split is kept beside
 * the calls and rows, and only for a metric with waits in it, so that other profiles pay nothing.
 */
#pragma once

#include "util/query/call_tree.h"

static inline bool graph_has_states(const struct graph *graph)
{
	return graph->has_states;
}

/* Each of these is all zero if the graph has no states. */
struct state_times graph_total_states(const struct graph *graph);
struct state_times call_total_states(const struct graph *graph, u32 call);
/* Of a node in the whole tree, top down or bottom up. */
struct state_times tree_node_states(const struct graph *graph, const struct tree_node *node);
