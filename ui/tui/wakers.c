/* One row of the waits in full: the stack that waited in one pane, and its wakers' in another. */
#include "ui/tui/strips.h"

#include "util/query/waits.h"

enum {
	WAITER,
	WAKERS,
	PANE_COUNT,
	PANES_TOP = BODY_TOP + 2
};

/* A frame, or else a heading. */
struct pane_line {
	const char *text;
	u32 frame;
};

struct pane {
	struct scroller list;
	VEC(struct pane_line) lines;
};

struct wakers {
	struct view view;
	u32 stack;                  /* one that belongs in the row */
	const struct wait_row *row; /* NULL if the filters leave none of its waits */
	struct pane panes[PANE_COUNT];
	struct arena headings;
};

static const struct view_class wakers_view;

struct view *wakers_view_new(u32 stack)
{
	struct wakers *self = view_new(&wakers_view);

	self->stack = stack;
	return &self->view;
}

static struct pane *active_pane(struct wakers *self)
{
	return &self->panes[self->view.list == &self->panes[WAKERS].list];
}

static void add_stack(struct pane *pane, const struct browser *browser, const char *heading,
		      u32 stack)
{
	const struct graph *graph = browser->graph;
	AUTO_VEC u32_vec frames = wait_frames(graph, stack, !browser->folding.wait_kernel);

	vec_push(&pane->lines, (struct pane_line){ heading });
	vec_foreach(frame, &frames)
		vec_push(&pane->lines,
			 (struct pane_line){ profile_function(graph->profile, *frame)->name,
					     *frame });
}

static void fill_panes(struct wakers *self, const struct browser *browser)
{
	const struct wait_row *row = self->row;
	struct pane *wakers = &self->panes[WAKERS];

	add_stack(&self->panes[WAITER], browser,
		  arena_printf(&self->headings, "Waits in (%u thread%s)", row->threads,
			       row->threads == 1 ? "" : "s"),
		  row->longest.stack);
	vec_foreach(waker, &row->wakers) {
		add_stack(wakers, browser,
			  arena_printf(&self->headings, "%s woken by %s",
				       text_milliseconds(waker->total).text, waker->name),
			  waker->example.stack);
		if (waker->example.before)
			add_stack(wakers, browser, "after it was in", waker->example.before);
	}
	if (!row->wakers.len)
		add_stack(wakers, browser,
			  header_has_wakers(browser->profile->header)
				  ? "No waker was recorded"
				  : "For wakers, record as root",
			  0);
}

static void update(struct view *view, struct browser *browser)
{
	struct wakers *self = (struct wakers *)view;

	arena_free(&self->headings);
	self->row = wait_table_find(browser_waits(browser), self->stack);
	for (size_t i = 0; i < PANE_COUNT; i++)
		self->panes[i].lines.len = 0;
	if (self->row)
		fill_panes(self, browser);
	for (size_t i = 0; i < PANE_COUNT; i++) {
		self->panes[i].list.count = self->panes[i].lines.len;
		scroller_place(&self->panes[i].list, PANES_TOP, body_end());
	}
	if (!view->list)
		view->list = &self->panes[self->row && self->row->wakers.len].list;
}

static void draw_pane(struct wakers *self, struct browser *browser, size_t side)
{
	struct pane *pane = &self->panes[side];
	int half = screen_width() / 2;

	scroller_place(&pane->list, PANES_TOP, body_end());
	scroller_foreach(i, &pane->list) {
		const struct pane_line *line = &pane->lines.items[i];
		struct pen pen = scroller_pen(&pane->list, i);

		pen.x = side == WAITER ? 0 : half;
		pen.end = pen.x + half;
		pen.selected &= pane == active_pane(self);
		pen_put(&pen, STYLE_PLAIN, line->frame ? "   " : " ");
		if (line->frame)
			pen_cell(&pen, name_style(browser, line->frame, line->text), line->text,
				 pen_room(&pen));
		else
			pen_put(&pen, STYLE_HEADING, line->text);
		pen_finish(&pen, STYLE_PLAIN);
	}
}

static void draw(struct view *view, struct browser *browser)
{
	struct wakers *self = (struct wakers *)view;
	const struct wait_row *row = self->row;
	struct pen pen = pen_at(BODY_TOP);

	if (!row) {
		draw_nothing(browser);
		return;
	}

	const struct task *thread = &browser->profile->tasks.items[row->longest.task];

	pen_printf(&pen, STYLE_BOLD, " %s in %s%s wait%s.", text_milliseconds(row->total).text,
		   row->is_estimate ? "about " : "", text_count(row->count).text,
		   row->count == 1 ? "" : "s");
	pen_printf(&pen, STYLE_PLAIN, " Longest: %s, %s %d, ",
		   text_milliseconds(row->longest.period).text, thread->comm, thread->tid);
	pen_slice(&pen, STYLE_PLAIN, browser,
		  (struct slice){ row->longest.time - row->longest.period, row->longest.time });
	for (size_t side = 0; side < PANE_COUNT; side++)
		draw_pane(self, browser, side);
}

static bool act(struct view *view, struct browser *browser, struct input input)
{
	struct wakers *self = (struct wakers *)view;

	switch (input.action) {
	case ACTION_NEXT:
	case ACTION_PREVIOUS:
	case ACTION_LEFT:
	case ACTION_RIGHT:
		view->list = &self->panes[active_pane(self) == &self->panes[WAITER]].list;
		return true;
	case ACTION_PRESS:
	case ACTION_WHEEL_UP:
	case ACTION_WHEEL_DOWN:
		view->list = &self->panes[input.x >= screen_width() / 2].list;
		return false;
	case ACTION_LONGEST_WAIT:
		if (self->row)
			timeline_show(browser, self->row->longest);
		return true;
	default:
		return false;
	}
}

static struct cursor_target target(struct view *view, struct browser *browser)
{
	const struct pane *pane = active_pane((struct wakers *)view);

	return (struct cursor_target){ pane->lines.len ? pane->lines.items[pane->list.cursor].frame
						       : 0 };
}

static bool matches(struct view *view, struct browser *browser, size_t item)
{
	return browser_matches(browser, active_pane((struct wakers *)view)->lines.items[item].text);
}

static void release(struct view *view)
{
	struct wakers *self = (struct wakers *)view;

	for (size_t i = 0; i < PANE_COUNT; i++)
		vec_free(&self->panes[i].lines);
	arena_free(&self->headings);
}

static const struct view_class wakers_view = {
	.title = "Wakers",
	.hints = HINTS({ "Tab", "other pane" }, { "L", "longest wait" }, { "Esc", "back" },
		       { "a", "annotate" }, { "Enter", "callers" }, { "K", "kernel" }),
	.size = sizeof(struct wakers),
	.update = update,
	.draw = draw,
	.act = act,
	.target = target,
	.matches = matches,
	.free = release,
};
