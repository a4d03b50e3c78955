#include "util/query/call_tree.h"

#include <assert.h>

static void add_member(const struct graph *graph, struct tree_node *node, struct member member)
{
	if (!node->members.len)
		node->call = member.call;
	vec_push(&node->members, member);
	weight_add(&node->weight, member.weight);
	if (node->direction == TOWARDS_CALLEES)
		weight_add(&node->self, call_self(graph, member.call));
}

struct tree_node tree_node_of_root(const struct graph *graph)
{
	struct tree_node node = { .direction = TOWARDS_CALLEES };

	add_member(graph, &node, (struct member){ 0, 0, call_total(graph, 0) });
	return node;
}

struct tree_node tree_node_of_row(const struct graph *graph, u32 row, enum direction direction,
				  bool only_self)
{
	struct tree_node node = { .call = graph->rows.items[row].first_call,
				  .direction = direction };
	u32 counted_until = 0;

	for (u32 i = node.call; i; i = graph->next_in_row.items[i]) {
		struct weight weight = only_self ? call_self(graph, i) : call_total(graph, i);

		if (i < counted_until || !weight_exists(weight))
			continue;
		add_member(graph, &node, (struct member){ i, i, weight });
		if (!only_self)
			counted_until = graph->calls.items[i].end;
	}
	return node;
}

static void add_to_child(const struct graph *graph, struct tree_node *node, struct map *by_label,
			 struct member member)
{
	u32 number = map_number(by_label, call_label(graph, member.call));

	assert(number > 0);
	if (number > node->children.len)
		vec_push(&node->children,
			 (struct tree_node){ .direction = node->direction, .folds = node->folds });
	add_member(graph, &node->children.items[number - 1], member);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct tree_node *a = left, *b = right;

	return compare_weights(a->weight, b->weight) ?: COMPARE(a->call, b->call);
}

/* Whether the call merges into the node, which is then marked as recursive. */
static bool fold(const struct graph *graph, struct tree_node *node, u32 call)
{
	bool folded = node->folds && call_label(graph, call) == call_label(graph, node->call);

	node->recursive |= folded;
	return folded;
}

static void add_caller(const struct graph *graph, struct tree_node *node, struct map *by_label,
		       const struct member *member)
{
	const struct call *calls = graph->calls.items;
	u32 caller = calls[member->call].parent;

	while (calls[caller].frame && fold(graph, node, caller))
		caller = calls[caller].parent;
	if (calls[caller].frame)
		add_to_child(graph, node, by_label,
			     (struct member){ caller, member->start, member->weight });
}

static void add_callees(const struct graph *graph, struct tree_node *node, struct map *by_label,
			u32 call)
{
	const struct call *calls = graph->calls.items;

	for (u32 child = call + 1; child < calls[call].end;) {
		if (!weight_exists(call_total(graph, child))) {
			child = calls[child].end;
		} else if (fold(graph, node, child)) {
			weight_add(&node->self, call_self(graph, child));
			child++; /* its children are the node's too */
		} else {
			add_to_child(graph, node, by_label,
				     (struct member){ child, child, call_total(graph, child) });
			child = calls[child].end;
		}
	}
}

void tree_node_expand(const struct graph *graph, struct tree_node *node)
{
	AUTO(map_free) struct map by_label = { 0 };

	if (node->expanded)
		return;
	node->expanded = true;
	vec_foreach(member, &node->members) {
		if (node->direction == TOWARDS_CALLERS)
			add_caller(graph, node, &by_label, member);
		else
			add_callees(graph, node, &by_label, member->call);
	}
	vec_sort(&node->children, compare_nodes);
}

struct tree_node tree_node_of_leaves(const struct graph *graph, bool folds)
{
	struct tree_node node = { .direction = TOWARDS_CALLERS,
				  .expanded = true,
				  .folds = folds,
				  .weight = graph->weights.total };
	AUTO(map_free) struct map by_label = { 0 };

	for (size_t i = 1; i < graph->calls.len; i++)
		if (weight_exists(call_self(graph, i)))
			add_to_child(graph, &node, &by_label,
				     (struct member){ i, i, call_self(graph, i) });
	vec_sort(&node.children, compare_nodes);
	return node;
}

struct tree_node *tree_node_towards(const struct graph *graph, struct tree_node *node, u32 call)
{
	tree_node_expand(graph, node);
	vec_foreach(child, &node->children) {
		vec_foreach(member, &child->members) {
			bool down = node->direction == TOWARDS_CALLEES;
			u32 outer = down ? member->call : call, inner = down ? call : member->call;

			if (inner >= outer && inner < graph->calls.items[outer].end)
				return child;
		}
	}
	return NULL;
}

void tree_node_free(struct tree_node *node)
{
	vec_foreach(child, &node->children)
		tree_node_free(child);
	vec_free(&node->children);
	vec_free(&node->members);
	node->expanded = false;
}
