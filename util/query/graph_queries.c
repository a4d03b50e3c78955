#include "util/query/graph_queries.h"

#include "util/query/states.h"

/* The callers, or the callees, of one row. */
struct edges {
	struct histogram by_row;
	u32 *counted_until; /* by row: the end of the last call that was counted for it */
};

/* Calls come in preorder. One that is inside a counted call would count its samples again. */
static void add_edge(const struct graph *graph, struct edges *edges, u32 row, u32 index)
{
	const struct call *call = &graph->calls.items[index];

	if (!row || index < edges->counted_until[row])
		return;
	edges->counted_until[row] = call->end;

	struct portion *edge = histogram_add(&edges->by_row, row, row, call_total(graph, index));

	state_times_add(&edge->states, call_total_states(graph, index));
}

void row_neighbours(const struct graph *graph, u32 row, portion_vec out[2])
{
	const struct call *calls = graph->calls.items;
	struct edges edges[2] = { 0 };
	u32 next = 0;

	for (size_t side = 0; side < 2; side++)
		edges[side].counted_until = xcalloc(graph->rows.len, sizeof(u32));
	for (u32 top = graph->rows.items[row].first_call; top;
	     top = graph->next_in_row.items[top]) {
		for (next = MAX(next, top); next < calls[top].end;) {
			const struct call *call = &calls[next];
			u32 caller = calls[call->parent].row;

			if (!weight_exists(call_total(graph, next))) {
				next = call->end;
				continue;
			}
			if (call->row == row)
				add_edge(graph, &edges[TOWARDS_CALLERS], caller, next);
			if (caller == row)
				add_edge(graph, &edges[TOWARDS_CALLEES], call->row, next);
			next++;
		}
	}
	for (size_t side = 0; side < 2; side++) {
		vec_free(&out[side]);
		out[side] = histogram_rank(&edges[side].by_row);
		free(edges[side].counted_until);
	}
}

u32 row_of_function(const struct graph *graph, const struct function *function)
{
	const struct row *rows = graph->rows.items;
	u32 best = 0;

	for (size_t i = 1; i < graph->rows.len; i++)
		if (weight_exists(rows[i].total) &&
		    function_equal(profile_function(graph->profile, rows[i].frame), function) &&
		    (!best || rows[i].total.period > rows[best].total.period))
			best = i;
	return best;
}

u64 row_identity(const struct graph *graph, u32 row)
{
	AUTO_VEC struct buffer scratch = { 0 };
	u64 identity = graph->rows.items[row].is_marker;

	for (size_t i = 0; i < graph->keys.len; i++)
		identity = hash_text(
			row_text(graph, &graph->rows.items[row], graph->keys.items[i], &scratch),
			identity);
	return identity;
}

u32 row_with_identity(const struct graph *graph, u64 identity)
{
	for (size_t row = 1; row < graph->rows.len; row++)
		if (row_identity(graph, row) == identity)
			return row;
	return 0;
}

u64 call_identity(const struct graph *graph, u32 call)
{
	AUTO_VEC struct buffer scratch = { 0 };
	u32 frame = graph->calls.items[call].frame;
	bool by_dso = frame && sort_keys_mask(&graph->keys) & BIT(BY_DSO);

	return hash_text(call_text(graph, call, &scratch),
			 by_dso ? hash_text(profile_function(graph->profile, frame)->dso, 0) : 0);
}

void call_path(const struct graph *graph, u32 call, u64_vec *path)
{
	size_t depth = 0;

	for (u32 at = call; at; at = graph->calls.items[at].parent)
		depth++;
	path->len = 0;
	vec_extend_to(path, depth);
	for (; call; call = graph->calls.items[call].parent)
		path->items[--depth] = call_identity(graph, call);
}

u32 call_at_path(const struct graph *graph, const u64_vec *path)
{
	const struct call *calls = graph->calls.items;
	u32 call = 0;

	/* A step that is not found is passed over: it may be an inlined frame, now hidden. */
	vec_foreach(step, path) {
		u32 child = call + 1;

		while (child < calls[call].end && (!weight_exists(call_total(graph, child)) ||
						   call_identity(graph, child) != *step))
			child = calls[child].end;
		if (child < calls[call].end)
			call = child;
	}
	return call;
}

struct child_order {
	const struct graph *graph;
	bool by_name;
	struct buffer left, right;
};

static int compare_children(const void *left, const void *right, void *context)
{
	struct child_order *how = context;
	u32 a = *(const u32 *)left, b = *(const u32 *)right;
	int order = compare_weights(call_total(how->graph, a), call_total(how->graph, b));

	if (!how->by_name && order)
		return order;
	return strcmp(call_text(how->graph, a, &how->left), call_text(how->graph, b, &how->right));
}

void call_children(const struct graph *graph, u32 call, u64 least_period, bool by_name,
		   u32_vec *children)
{
	const struct call *calls = graph->calls.items;
	struct child_order how = { graph, by_name };

	children->len = 0;
	for (u32 child = call + 1; child < calls[call].end; child = calls[child].end)
		if (call_total(graph, child).period >= least_period)
			vec_push(children, child);
	vec_sort_with(children, compare_children, &how);
	vec_free(&how.left);
	vec_free(&how.right);
}

struct matches graph_search(const struct graph *graph, const char *text)
{
	const struct profile *profile = graph->profile;
	AUTO_FREE bool *matching = xcalloc(profile->functions.len, sizeof(*matching));
	const struct call *calls = graph->calls.items;
	struct matches matches = { 0 };

	for (size_t i = 1; i < profile->functions.len; i++)
		matching[i] = strcasestr(profile->functions.items[i].name, text);
	for (u32 i = 1; i < graph->calls.len;) {
		bool found = weight_exists(call_total(graph, i)) &&
			     matching[profile->frames.items[calls[i].frame].function];

		if (found) {
			weight_add(&matches.weight, call_total(graph, i));
			if (!matches.heaviest || call_total(graph, i).period >
							 call_total(graph, matches.heaviest).period)
				matches.heaviest = i;
		}
		/* Matches under a match would count its samples again. */
		i = found || !weight_exists(call_total(graph, i)) ? calls[i].end : i + 1;
	}
	return matches;
}
