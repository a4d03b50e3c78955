/*
 * What the flame graph and the flame chart are drawn from: a box for each call, below its caller's.
 * Under the boxes are a line about the one at the cursor, and a legend.
 */
#pragma once

#include "ui/tui/widgets.h"
#include "util/query/chart.h"

struct box {
	u32 call;
	int depth, x, width;
};

struct boxes {
	VEC(struct box) all; /* left to right at each depth */
	int y;               /* of their first row on the screen */
	int top;             /* the depth that is there */
};

static inline int boxes_rows(const struct boxes *boxes)
{
	return MAX(body_end() - 2 - boxes->y, 1);
}

static inline bool boxes_show_depth(const struct boxes *boxes, int depth)
{
	return depth >= boxes->top && depth < boxes->top + boxes_rows(boxes);
}

/* Replaces the boxes. A call that is in neighbouring columns has one box across them. */
void boxes_from_columns(struct boxes *boxes, const struct graph *graph,
			const struct chart_column *columns, int width);
/* Scrolls so that a depth is on the screen, with some of those below it. */
void boxes_scroll_to(struct boxes *boxes, int depth);
/* How many rows down an action moves the cursor; 0 if it is no such move. The wheel scrolls too. */
int boxes_climb(struct boxes *boxes, enum action action);
/* The box under the mouse, or NULL. */
const struct box *boxes_clicked(const struct boxes *boxes, struct input input);
/* The next box on a row (`step` 1), or the previous (-1). NULL at the row's end. */
const struct box *boxes_beside(const struct boxes *boxes, const struct box *from, int step);
/* The next box that matches the search, the previous, or (0) the nearest. NULL if none does. */
const struct box *boxes_find(const struct boxes *boxes, const struct browser *browser,
			     const struct box *from, int step);

/* Whether boxes are coloured by the threads' states, and not by their kind of code. */
static inline bool boxes_show_states(const struct browser *browser)
{
	return browser_metric(browser)->kind == METRIC_WALL_CLOCK && !browser->diff;
}

/* How much worse a call has become in a diff, as diff_heat() gives it. */
double call_heat(const struct browser *browser, u32 call);
/* A call's colour: by its kind of code, its change in a diff, or its matching the search. */
enum style box_style(const struct browser *browser, u32 call);
void box_draw(const struct boxes *boxes, struct browser *browser, const struct box *box,
	      enum style style, bool at_cursor);
/* Draws the legend, and gives a pen for the rest of its line. */
struct pen boxes_draw_legend(const struct boxes *boxes, const struct browser *browser);
/* A call's name, and its binary. */
void pen_call(struct pen *pen, struct browser *browser, u32 index);
