/* The report as plain text: a table for each metric, with trees if asked. */
#pragma once

#include "util/query/call_tree.h"
#include "util/query/table.h"

enum call_order {
	DEFAULT_CALL_ORDER,
	CALLERS_FIRST,
	CALLEES_FIRST
};

/* What a branch of a tree is labelled with. */
enum figure {
	FIGURE_PERCENT,
	FIGURE_SAMPLES,
	FIGURE_PERIOD
};

struct report_style {
	struct table_options table;
	bool show_samples, show_period;
	bool show_idle;   /* among the waits: those of threads that never woke */
	bool show_states; /* for a metric with waits: a column of milliseconds for each state */
	const char *separator; /* for programs to read; NULL for aligned columns */
	size_t width;          /* to shorten names to; 0 leaves them whole */
	size_t most_rows;      /* 0 for all */
	bool decayed;          /* the periods add up to nothing real */

	bool trees;
	bool folded;   /* a tree is printed as a line for each path */
	bool relative; /* a branch's percentage is of its parent */
	enum call_order order;
	enum figure figure;
	double least_node_percent;
};

/* The terminal's columns, or 0 if `out` is not one. */
size_t stdio_width(FILE *out);
/* How much of some text goes on a line of `room` bytes: up to a blank, a newline or the end. */
size_t line_length(const char *text, size_t room);
/* Prints text as comment lines that fit 80 columns. */
void stdio_comment(const char *text, FILE *out);
/* Prints the graph as it is weighed now. */
void stdio_table(const struct graph *graph, const struct metric *metric,
		 const struct report_style *style, FILE *out);
/* Weighs and prints each metric that has something to say. */
void stdio_report(struct graph *graph, const metric_vec *metrics, const struct report_style *style,
		  FILE *out);
