/* What the timeline and the flame chart share: an axis of time, and strips of activity along it. */
#pragma once

#include "ui/tui/widgets.h"
#include "util/query/timeline.h"

enum {
	TICK_SPACING = 14
};

/* Fills the rest of the line with the times of a span. */
void pen_axis(struct pen *pen, const struct browser *browser, struct slice span);
/* A stretch of time, with enough decimals to tell its ends apart. */
void pen_slice(struct pen *pen, enum style style, const struct browser *browser,
	       struct slice slice);

struct strip {
	const struct state_times *cells; /* one for each column */
	u64 full;                        /* the amount that fills a column */
	int height;                      /* in rows */
	bool dim;
	int lit_from, lit_until; /* the columns of the cursor or the range */
};

/* The largest amount in some cells. */
u64 strip_peak(const struct state_times *cells, size_t count);
/* The same for the cells of single threads, which cannot take more time than a column has. */
u64 strip_thread_peak(const struct browser *browser, const struct state_times *cells, size_t count,
		      u64 column_time);
/* Fills the rest of the line with one row of a strip, counted from the top. */
void pen_strip(struct pen *pen, const struct browser *browser, const struct strip *strip, int row);
