/* Chooses which rows of a weighed graph a table shows, and in what order. */
#pragma once

#include "util/query/graph.h"

enum row_order {
	ORDER_BY_SELF,
	ORDER_BY_TOTAL
};

struct table_options {
	enum row_order order;
	bool only_self;       /* leave out rows that are only callers */
	double least_percent; /* of the weight that the order goes by */
};

static inline struct weight row_weight(const struct row *row, enum row_order order)
{
	return order == ORDER_BY_SELF ? row->self : row->total;
}

/* Heaviest first, and then by their text. */
u32_vec table_rows(const struct graph *graph, const struct table_options *options);
