/*
 * What the browser and its views know of each other. A view draws the body of the screen and acts
 * on keys. Some views are tabs. The others, such as the help, are overlays: they open on top of a
 * tab, and Esc closes them. The browser holds what they share: the graph, the search and the zoom.
 */
#pragma once

#include "ui/tui/browser.h"
#include "ui/tui/keys.h"
#include "ui/tui/screen.h"
#include "util/base/text.h"
#include "util/query/graph_queries.h"
#include "util/query/waits.h"

enum {
	TAB_COUNT = 6,
	BODY_TOP = 2 /* below the tabs and the status line */
};

/* A cursor in a list, and where on the screen that list is. */
struct scroller {
	size_t count, cursor, top;
	int y, height;  /* the height is in items */
	int extra_rows; /* that each item takes below its first */
};

/* The function that the cursor is on, for keys such as `a` to act on. Either may be 0. */
struct cursor_target {
	u32 frame, row;
};

struct browser;
struct view;

/* A key, and what it does, for the bottom line. */
struct hint {
	const char *key, *meaning;
};

/* A list that ends in an empty hint. */
#define HINTS(...) ((const struct hint[]){ __VA_ARGS__, { 0 } })

/* A kind of view. Of the functions, only `update` and `draw` are required. */
struct view_class {
	const char *title;
	const struct hint *hints;
	size_t size; /* of its state */
	/* The graph has new weights, or is a new graph. */
	void (*update)(struct view *view, struct browser *browser);
	void (*draw)(struct view *view, struct browser *browser);
	/* False leaves the input to the browser, which moves `list`. */
	bool (*act)(struct view *view, struct browser *browser, struct input input);
	struct cursor_target (*target)(struct view *view, struct browser *browser);
	/* Whether an item of `list` matches the search. */
	bool (*matches)(struct view *view, struct browser *browser, size_t item);
	/* Where a new search goes first. Without it, that is the nearest match. */
	bool (*find_heaviest)(struct view *view, struct browser *browser);
	/* Goes to a match that `list` does not have: the next, the previous or (0) the nearest. */
	bool (*find)(struct view *view, struct browser *browser, int step);
	void (*free)(struct view *view);
};

/* Each view's state starts with this. */
struct view {
	const struct view_class *class;
	struct scroller *list; /* the one that keys move; may be NULL */
	bool up_to_date;
};

extern const struct view_class functions_view, changes_view, tree_view, flame_view, timeline_view,
	chart_view, waits_view, help_view;

/* The filters that keys have set. Each is zero while it is not in force. */
struct zoom {
	const char *dso;
	struct function focus;
	struct task thread;
	u64 from, until;
	size_t folded; /* how many of the folding's binaries are in force */
	size_t depth;  /* how many overlays were open when it was set */
};

static inline bool zoom_has_focus(const struct zoom *zoom)
{
	return zoom->focus.name;
}

static inline bool zoom_has_thread(const struct zoom *zoom)
{
	return zoom->thread.comm;
}

static inline bool zoom_has_time(const struct zoom *zoom)
{
	return zoom->until;
}

struct browser {
	struct browser_options options;
	struct profile *profile;
	struct live_profile *live; /* or NULL */
	struct diff *diff;         /* or NULL; `profile` and `graph` are its new side's */
	struct graph *graph;
	struct folding folding;
	metric_vec metrics;
	size_t metric;
	bool has_waits; /* one of the metrics does */
	struct zoom zoom;
	VEC(struct zoom) earlier_zooms;

	struct view *tabs[TAB_COUNT];
	size_t tab;
	VEC(struct view *) overlays;

	struct buffer search, message;
	size_t search_start; /* where the cursor was */
	bool typing, no_match, lists_events, done;
	struct buffer scratch;
};

/* browser.c */
NEVER_NULL void *view_new(const struct view_class *class);
void view_free(struct view *view);
/* The one on top, brought up to date. */
NEVER_NULL struct view *browser_view(struct browser *browser);
void browser_open(struct browser *browser, struct view *overlay);
void browser_say(struct browser *browser, const char *format, ...) PRINTF(2, 3);
/* Sets filters, in a way that Esc undoes. */
void browser_zoom(struct browser *browser, struct zoom zoom);
/* The same, but leaves the numbers as they are. */
void browser_push_zoom(struct browser *browser, struct zoom zoom);
/* Brings the numbers up to date with the filters, and with the live samples. */
void browser_reweigh(struct browser *browser);
/* Builds the graph anew, after a change to the sort keys or the folding. */
void browser_regroup(struct browser *browser);
/* What the filters select, in the current metric. */
struct selection browser_selection(const struct browser *browser);
/* Whether there are idle threads, and they are set aside. */
bool browser_hides_idle(const struct browser *browser);
/* The stretch of time that the filters leave. */
void browser_span(const struct browser *browser, u64 *from, u64 *until);

static inline const struct metric *browser_metric(const struct browser *browser)
{
	return &browser->metrics.items[browser->metric];
}

static inline bool browser_matches(const struct browser *browser, const char *text)
{
	return browser->search.len && strcasestr(text, browser->search.items);
}

/* actions.c */
void browser_handle(struct browser *browser, struct input input);
/* Also closes the overlays. */
void browser_choose_tab(struct browser *browser, size_t tab);

/* grouping.c */
void grouping_start(struct browser *browser);
/* Whether the view on top is one that leaves out the callers of the focus. */
bool grouping_starts_at_focus(const struct browser *browser);
void grouping_toggle_inlines(struct browser *browser);
void grouping_toggle_interpreter(struct browser *browser);
void grouping_toggle_kernel_side(struct browser *browser);
void grouping_toggle_pools(struct browser *browser);
void grouping_fold_binary(struct browser *browser, const struct function *function);

/* changes.c */
void changes_toggle_totals(struct browser *browser);

/* chart.c */
/* Goes to the flame chart of a thread, zoomed to a stretch of time. */
void chart_show(struct browser *browser, struct slice slice);

/* waterfall.c */
void waterfall_toggle(struct browser *browser);

/* timeline.c */
/* Goes to the timeline, zoomed to the time around a wait, with the cursor on it. */
void timeline_show(struct browser *browser, struct timed_sample wait);

/* waits.c */
/* The waits that pass the filters, until the graph is next weighed. */
const struct wait_table *browser_waits(struct browser *browser);
/* Goes to the tab of the waits, and to an event that has them. */
void waits_show(struct browser *browser);

/* search.c */
void search_begin(struct browser *browser);
/* False if the key ends the typing, and has its usual meaning too. */
bool search_edit(struct browser *browser, struct input input);
void search_step(struct browser *browser, int step);
/* A `find_heaviest` for a list that is in order of weight. */
bool search_from_top(struct view *view, struct browser *browser);

/* events.c */
bool events_have_others(const struct browser *browser);
void events_choose_next(struct browser *browser);
void events_draw(const struct browser *browser);

/* frame.c */
void frame_draw(struct browser *browser);
/* TAB_COUNT if no tab is at this column. */
size_t frame_tab_at(const struct browser *browser, int x);

/* messages.c */
void messages_capture(void);
/* Prints them all on stderr. */
void messages_release(void);
/* Appends them, a line each. */
void messages_copy(struct buffer *out);
/* Replaces `out` with the first that has come since the last call, if any. */
void messages_take_news(struct buffer *out);

/* The overlays. */
NEVER_NULL struct view *neighbours_view_new(const struct browser *browser, u32 row);
NEVER_NULL struct view *wakers_view_new(u32 stack);
NEVER_NULL struct view *annotate_view_new(const struct function *function);
