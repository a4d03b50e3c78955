/*
 * A diff holds two recordings side by side. Their rows and call paths are matched by their text. A
 * change is a row's weight before and after, and is significant if sampling noise is unlikely to
 * explain it.
 */
#pragma once

#include "util/query/graph.h"

enum side {
	BEFORE,
	AFTER,
	SIDES
};

/* A row of either graph, or of both. */
struct change {
	u32 rows[SIDES];             /* 0 where the graph has no such row */
	struct weight weight[SIDES]; /* its Self, or its Total */
	double squares[SIDES];       /* of the periods in `weight`: their sum's variance */
	double rank;                 /* the highest comes first */
	bool significant;
};

struct diff {
	struct profile *profiles[SIDES];
	struct metric metrics[SIDES]; /* they measure the same thing */
	struct graph *graphs[SIDES];
	bool of_totals; /* it compares Total, not Self, from when it is next weighed */

	u32_vec old_rows, old_calls; /* the match of each new one, or 0 */
	VEC(struct change) changes;  /* see diff_order.h */
	struct change whole;
};

/*
 * Loads, groups and weighs two recordings, which must have an event in common. Names that
 * differ between builds of the same code, such as "parse.isra.0", are made to agree.
 */
MUST_USE struct error *diff_load(const char *const paths[SIDES],
				 const struct profile_options *options,
				 const struct sort_keys *keys, struct diff **out);
void diff_free(struct diff *diff);
DEFINE_DROP(diff)

/* Builds both graphs anew, not yet weighed. The options must have allowed for the keys. */
void diff_group(struct diff *diff, const struct sort_keys *keys, const struct folding *folding);
/*
 * Weighs both graphs and redoes the changes. The selection is of the new recording. In the old one,
 * a task stands for the threads of its name, and a time for one as long after the start.
 */
void diff_weigh(struct diff *diff, const struct selection *selection);

/* What a call of the new graph weighed in the old; zero if it is new. */
struct weight diff_old_total(const struct diff *diff, u32 new_call);

/* How many changes there are, up to the last that is at least this percentage of the old total. */
size_t diff_count_changes(const struct diff *diff, double least_percent);

/* For colouring: from -1 (gone) to 1 (new), and 0 for a change that may well be noise. */
double diff_heat(const struct diff *diff, struct weight old, struct weight new);

/* The side whose graph can name a change's row. */
static inline enum side change_side(const struct change *change)
{
	return change->rows[AFTER] ? AFTER : BEFORE;
}

static inline const struct graph *change_graph(const struct diff *diff, const struct change *change)
{
	return diff->graphs[change_side(change)];
}

static inline const struct row *change_row(const struct diff *diff, const struct change *change)
{
	return &change_graph(diff, change)->rows.items[change->rows[change_side(change)]];
}

static inline double change_amount(const struct change *change)
{
	return (double)change->weight[AFTER].period - (double)change->weight[BEFORE].period;
}

/* A change as a percentage of everything in the old recording. */
static inline double diff_percent(const struct diff *diff, const struct change *change)
{
	return 100 * change_amount(change) / (double)MAX(diff->whole.weight[BEFORE].period, 1);
}
