#include "ui/stdio/paths.h"

#include "util/export/export.h"

/* Adds weight to the path from a call up to one of its callers, or to the root if that is 0. */
static void add_path(struct paths *paths, const struct graph *graph, u32 inner, u32 outer,
		     struct weight weight, bool callers_first)
{
	const struct call *calls = graph->calls.items;
	AUTO_VEC struct buffer text = { 0 }, scratch = { 0 };
	AUTO_VEC u32_vec chain = { 0 };

	for (u32 call = inner; call >= outer && calls[call].frame; call = calls[call].parent)
		vec_push(&chain, call);
	if (!chain.len)
		return;
	for (size_t i = 0; i < chain.len; i++) {
		u32 call = chain.items[callers_first ? chain.len - 1 - i : i];

		buffer_add_text(&text, i ? ";" : "");
		folded_add_name(&text, call_text(graph, call, &scratch));
	}

	const char *interned = arena_intern(&paths->texts, buffer_text(&text));
	u32 number = map_number(&paths->by_text, (uintptr_t)interned);

	if (number > paths->all.len)
		vec_push(&paths->all, (struct path){ interned });
	weight_add(&paths->all.items[number - 1].weight, weight);
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = left, *b = right;

	return compare_weights(a->weight, b->weight) ?: strcmp(a->text, b->text);
}

struct paths paths_of(const struct graph *graph, const struct tree_node *node, bool callers_first)
{
	const struct call *calls = graph->calls.items;
	struct paths paths = { 0 };

	vec_foreach(member, &node->members) {
		if (node->direction == TOWARDS_CALLERS) {
			add_path(&paths, graph, member->call, 0, member->weight, callers_first);
			continue;
		}
		for (u32 call = member->call; call < calls[member->call].end; call++) {
			/* Nothing lies below a call's own time, so show how it was reached. */
			u32 outer = call == member->call ? 0 : member->call;

			if (weight_exists(call_self(graph, call)))
				add_path(&paths, graph, call, outer, call_self(graph, call),
					 callers_first);
		}
	}
	vec_sort(&paths.all, compare_paths);
	return paths;
}

void paths_free(struct paths *paths)
{
	vec_free(&paths->all);
	map_free(&paths->by_text);
	arena_free(&paths->texts);
}
