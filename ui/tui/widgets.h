/*
 * The parts that views are drawn from: scrolling lists, styles, percentages, bars and table rows.
 */
#pragma once

#include "ui/stdio/columns.h"
#include "ui/tui/view.h"

enum {
	PERCENT_WIDTH = 8
};

enum code_kind {
	CODE_USER,
	CODE_KERNEL,
	CODE_JIT,
	CODE_INLINED
};

/* The first row below a view. */
int body_end(void);
/* From now on, keeps one more row below the views. */
void body_give_up_row(void);

/* Puts a list on the rows from `y` to `end`, scrolled so that its cursor shows. */
void scroller_place(struct scroller *list, int y, int end);
/* Scrolls so that the cursor is in the middle. */
void scroller_centre(struct scroller *list);
/* False if the input is not a move within this list. */
bool scroller_act(struct scroller *list, struct input input);
/* The item on a row of the screen; `count` if there is none. */
size_t scroller_item_at(const struct scroller *list, int y);
struct pen scroller_pen(const struct scroller *list, size_t item);

#define scroller_foreach(item, list)                                   \
	for (size_t item = (list)->top; /* NOLINT(bugprone-macro-*) */ \
	     (item) < MIN((list)->count, (list)->top + (list)->height); (item)++)

enum code_kind code_kind_of(const struct profile *profile, u32 frame);
/* The style for some text about a frame, which may be 0: lit if it matches the search. */
enum style name_style(const struct browser *browser, u32 frame, const char *text);
enum style heat_style(double share);
enum style change_style(double heat);
/* A bar's width on this screen. */
int bar_width(void);

/* The first is coloured by its heat. Totals are not, as most of those near a root are large. */
void pen_percent(struct pen *pen, double share);
void pen_total(struct pen *pen, double share);
/* A change since the old recording, as a share of all of that; coloured if `heat` is not 0. */
void pen_change(struct pen *pen, const struct diff *diff, u64 old, u64 new, double heat);
/* A bar, with a blank on each side. */
void pen_bar(struct pen *pen, enum style style, u64 part, u64 whole);
void pen_rule(struct pen *pen);
/* Says why a view is empty. */
void draw_nothing(const struct browser *browser);

/* Appends the lines of some text, broken at blanks to fit a width. */
void wrap_text(const char *text, int width, struct arena *arena, name_vec *lines);

/* The graph's keys as columns: the function's first, and without those that never differ. */
struct columns columns_of(const struct graph *graph);
/* Fills the rest of the line with a row, or with the titles if it is 0. */
void pen_row(struct pen *pen, struct browser *browser, const struct graph *graph,
	     const struct columns *columns, u32 row);
bool row_matches(struct browser *browser, const struct graph *graph, u32 row);
struct cursor_target target_of_row(const struct graph *graph, u32 row);

static inline struct cursor_target target_of_call(const struct graph *graph, u32 call)
{
	return (struct cursor_target){ graph->calls.items[call].frame,
				       graph->calls.items[call].row };
}
