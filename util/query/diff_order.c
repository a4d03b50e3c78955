#include "util/query/diff_order.h"

#include <math.h>

#define MOST_OF_A_CHANGE (2.0 / 3)

/*
 * Only a call that both recordings have counts. A callee that came or went did so because its
 * caller was changed, and so does not go before it.
 */
static void rank_callers_after_callees(struct diff *diff)
{
	const struct graph *graph = diff->graphs[AFTER];
	const struct call *calls = graph->calls.items;
	AUTO_FREE struct change **of_row = xcalloc(graph->rows.len, sizeof(*of_row));

	vec_foreach(change, &diff->changes)
		if (change->rows[AFTER])
			of_row[change->rows[AFTER]] = change;
	/* Backwards, so that a rank is passed all the way up. */
	for (size_t i = graph->calls.len - 1; i > 0; i--) {
		const struct change *callee = of_row[calls[i].row];
		struct change *caller = of_row[calls[calls[i].parent].row];

		if (!callee || !caller || !change_amount(caller) || calls[i].recurs ||
		    !weight_exists(call_total(graph, i)) || !weight_exists(diff_old_total(diff, i)))
			continue;
		if (change_amount(callee) / change_amount(caller) >= MOST_OF_A_CHANGE)
			caller->rank = MIN(caller->rank, nextafter(callee->rank, 0));
	}
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	int order = COMPARE(b->rank, a->rank);

	if (!order)
		order = compare_weights(a->weight[AFTER], b->weight[AFTER]);
	if (!order)
		order = COMPARE(a->rows[AFTER], b->rows[AFTER]);
	return order ?: COMPARE(a->rows[BEFORE], b->rows[BEFORE]);
}

void diff_order(struct diff *diff)
{
	vec_foreach(change, &diff->changes)
		change->rank = fabs(change_amount(change));
	if (diff->of_totals)
		rank_callers_after_callees(diff);
	vec_sort(&diff->changes, compare_changes);
}
