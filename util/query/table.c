#include "util/query/table.h"

struct row_comparison {
	const struct graph *graph;
	enum row_order order;
	struct buffer left, right;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	struct row_comparison *how = context;
	const struct graph *graph = how->graph;
	const struct row *a = &graph->rows.items[*(const u32 *)left],
			 *b = &graph->rows.items[*(const u32 *)right];
	int order = compare_weights(row_weight(a, how->order), row_weight(b, how->order));

	/* One of these two is the weight that has just tied. */
	if (!order)
		order = compare_weights(a->self, b->self) ?: compare_weights(a->total, b->total);
	for (size_t i = 0; !order && i < graph->keys.len; i++) {
		const char *first = row_text(graph, a, graph->keys.items[i], &how->left);
		const char *second = row_text(graph, b, graph->keys.items[i], &how->right);

		order = first == second ? 0 : strcmp(first, second);
	}
	return order;
}

u32_vec table_rows(const struct graph *graph, const struct table_options *options)
{
	struct row_comparison how = { graph, options->order };
	u32_vec table = { 0 };

	for (size_t i = 1; i < graph->rows.len; i++) {
		const struct row *row = &graph->rows.items[i];

		if (row->is_marker || !weight_exists(options->only_self ? row->self : row->total))
			continue;
		if (graph_percent(graph, row_weight(row, options->order)) >= options->least_percent)
			vec_push(&table, i);
	}
	vec_sort_with(&table, compare_rows, &how);
	vec_free(&how.left);
	vec_free(&how.right);
	return table;
}
