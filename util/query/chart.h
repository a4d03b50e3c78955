/*
 * Queries for the flame chart, which shows one thread's calls in time order. Each sample stands for
 * an interval: the time that led up to it. A thread's intervals are its track. A run is a stretch
 * of a track that stays inside one call.
 */
#pragma once

#include "util/query/timeline.h"

struct interval {
	u64 from, until;
	u32 call;
};

/* In time order, and without overlaps. */
typedef VEC(struct interval) track;

struct chart {
	const struct graph *graph;
	struct slice slice;
	u64 fixed_length;  /* of every interval; 0 if periods are times, and give their lengths */
	VEC(track) tracks; /* by task; empty until loaded */
	VEC(bool) loaded;  /* likewise; task 0 stands for all */
};

struct call_run {
	struct slice slice;
	u32 call;
	u64 samples;
	u64 sampled; /* the time in its intervals, which may have gaps between them */
};

typedef VEC(struct call_run) call_run_vec;

/* What one column of the screen shows. */
struct chart_column {
	u32 call;       /* the deepest that takes most of the column's time; 0 if there is none */
	bool has_brief; /* it makes calls that are too brief to show */
};

/* Starts anew, on the samples that the graph has selected within a slice. */
void chart_start(struct chart *chart, const struct graph *graph, const struct metric *metric,
		 struct slice slice);
/* Makes the track of one task, or with 0 those of all. */
void chart_load(struct chart *chart, u32 task);
void chart_free(struct chart *chart);

/* How many functions are on the stack in a call. */
int chart_depth(const struct graph *graph, u32 call);
/* The tasks that have samples, the heaviest first. */
portion_vec chart_threads(const struct chart *chart);
/* Cuts a slice of one thread into `width` columns. */
NEVER_NULL struct chart_column *chart_columns(const struct chart *chart, struct slice slice,
					      size_t width);
/* From the first run of a call that reaches into a slice of one thread, to the last. */
struct call_run chart_run_in(const struct chart *chart, u32 call, struct slice slice);
/* In any thread. It has no samples if the call is in no track. */
struct call_run chart_longest_run(struct chart *chart, u32 call);

/* The runs that stand out most, of any thread: long ones, of calls that are otherwise rare. */
call_run_vec chart_stalls(struct chart *chart);
