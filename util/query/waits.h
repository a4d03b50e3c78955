/*
 * The waits, by the stack that waited. Each distinct stack is a row, whichever threads had it, and
 * so is each waker within a row. Stacks are told apart as the graph's calls are, but only as far as
 * their last frame in user code.
 */
#pragma once

#include "util/profile/wait_log.h"
#include "util/query/timeline.h"

struct waker_row {
	const char *name;     /* the thread's, or [timer] or [interrupt] */
	struct waker example; /* of the longest wait that it ended */
	u64 total, longest;
};

struct wait_row {
	u32 threads;
	u64 total, count;
	bool is_estimate;             /* some of the count is */
	struct timed_sample longest;  /* as far as it lies in the slice; its stack is the example */
	VEC(struct waker_row) wakers; /* largest total first */
};

struct wait_table {
	const struct graph *graph;
	VEC(struct wait_row) rows;
	u64 *paths; /* by call: a hash of its frames and its callers', or 0 until it is needed */
	u32_vec heaviest; /* the stacks of the rows that a summary must tell a row from */
	u64 total, count;
	bool has_wakers, has_estimates;
};

enum wait_order {
	WAITS_BY_TOTAL,
	WAITS_BY_LONGEST,
	WAITS_BY_COUNT,
	WAIT_ORDER_COUNT
};

/* The waits in a slice that the weighed graph selects, largest total first. */
struct wait_table wait_table_of(const struct graph *graph, struct slice slice);
/* Drops the last rows, whose share is below this. */
void wait_table_limit(struct wait_table *table, double least_percent);
void wait_table_sort(struct wait_table *table, enum wait_order order);
void wait_table_free(struct wait_table *table);
/* The row that a stack belongs in, or NULL. */
const struct wait_row *wait_table_find(const struct wait_table *table, u32 stack);

/* The frames of a wait's stack or a waker's, from the leaf. An interrupt has none in user code. */
u32_vec wait_frames(const struct graph *graph, u32 stack, bool with_kernel);
