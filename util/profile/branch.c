#include "util/profile/branch.h"

static void add_member(const struct graph *graph, struct branch *branch, u32 call,
		       struct weight weight)
{
	if (!branch->members.len)
		branch->call = call;
	vec_push(&branch->members, (struct member){ call, weight });
	weight_add(&branch->weight, weight);
	if (branch->direction == TOWARDS_CALLEES)
		weight_add(&branch->self, graph->calls.items[call].self);
}

struct branch branch_of_root(const struct graph *graph)
{
	struct branch branch = { .direction = TOWARDS_CALLEES };

	add_member(graph, &branch, 0, graph->calls.items[0].total);
	return branch;
}

struct branch branch_of_row(const struct graph *graph, u32 row, enum direction direction,
			    bool only_self)
{
	struct branch branch = { .call = graph->rows.items[row].first_call,
				 .direction = direction };
	u32 counted_until = 0;

	for (u32 i = branch.call; i; i = graph->calls.items[i].next_in_row) {
		const struct call *call = &graph->calls.items[i];

		if (only_self && weight_exists(call->self)) {
			add_member(graph, &branch, i, call->self);
		} else if (!only_self && i >= counted_until && weight_exists(call->total)) {
			add_member(graph, &branch, i, call->total);
			counted_until = call->end;
		}
	}
	return branch;
}

static void add_to_child(const struct graph *graph, struct branch *branch, struct map *by_label,
			 u32 call, struct weight weight)
{
	struct map_entry *entry = map_entry(by_label, graph->calls.items[call].label);

	vec_reserve(&branch->children, 1);
	if (!entry->value) {
		vec_push(&branch->children,
			 (struct branch){ .direction = branch->direction, .folds = branch->folds });
		entry->value = branch->children.len;
	}
	add_member(graph, &branch->children.items[entry->value - 1], call, weight);
}

static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return COMPARE(b->weight.period, a->weight.period) ?: COMPARE(a->call, b->call);
}

static bool is_folded(const struct call *calls, struct branch *branch, u32 call)
{
	bool folded = branch->folds && calls[call].label == calls[branch->call].label;

	branch->recursive |= folded;
	return folded;
}

static void add_caller(const struct graph *graph, struct branch *branch, struct map *by_label,
		       const struct member *member)
{
	const struct call *calls = graph->calls.items;
	u32 caller = calls[member->call].parent;

	while (calls[caller].frame && is_folded(calls, branch, caller))
		caller = calls[caller].parent;
	if (calls[caller].frame)
		add_to_child(graph, branch, by_label, caller, member->weight);
}

static void add_callees(const struct graph *graph, struct branch *branch, struct map *by_label,
			u32 call)
{
	const struct call *calls = graph->calls.items;

	for (u32 child = call + 1; child < calls[call].end;) {
		if (weight_exists(calls[child].total) && is_folded(calls, branch, child)) {
			weight_add(&branch->self, calls[child++].self);
			continue;
		}
		if (weight_exists(calls[child].total))
			add_to_child(graph, branch, by_label, child, calls[child].total);
		child = calls[child].end;
	}
}

void branch_expand(const struct graph *graph, struct branch *branch)
{
	AUTO(map_free) struct map by_label = { 0 };

	if (EXCHANGE(branch->expanded, true))
		return;
	vec_foreach(member, &branch->members) {
		if (branch->direction == TOWARDS_CALLERS)
			add_caller(graph, branch, &by_label, member);
		else
			add_callees(graph, branch, &by_label, member->call);
	}
	vec_sort(&branch->children, compare_branches);
}

struct branch branch_of_leaves(const struct graph *graph, bool folds)
{
	struct branch branch = { .direction = TOWARDS_CALLERS,
				 .expanded = true,
				 .folds = folds,
				 .weight = graph->weights.total };
	AUTO(map_free) struct map by_label = { 0 };

	for (size_t i = 1; i < graph->calls.len; i++)
		if (weight_exists(graph->calls.items[i].self))
			add_to_child(graph, &branch, &by_label, i, graph->calls.items[i].self);
	vec_sort(&branch.children, compare_branches);
	return branch;
}

struct branch *branch_towards(const struct graph *graph, struct branch *branch, u32 call)
{
	branch_expand(graph, branch);
	vec_foreach(child, &branch->children) {
		vec_foreach(member, &child->members) {
			bool down = branch->direction == TOWARDS_CALLEES;
			u32 outer = down ? member->call : call, inner = down ? call : member->call;

			if (inner >= outer && inner < graph->calls.items[outer].end)
				return child;
		}
	}
	return NULL;
}

void branch_free(struct branch *branch)
{
	vec_foreach(child, &branch->children)
		branch_free(child);
	vec_free(&branch->children);
	vec_free(&branch->members);
	branch->expanded = false;
}
