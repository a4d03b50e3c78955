/* The waits: a row for each stack that waited, with its main waker on a second line. */
#include "ui/tui/widgets.h"

#include "ui/stdio/waits.h"

enum {
	WAITS_TAB = ACTION_WAITS - ACTION_FUNCTIONS,
	WAKER_INDENT = 3
};

struct waits {
	struct view view;
	struct scroller list;
	struct wait_table table;
	enum wait_order order;
	u32 chosen; /* a stack of the row under the cursor; 0 keeps it at the top */
};

static struct wait_table filtered_waits(const struct browser *browser)
{
	struct slice slice = { browser->zoom.from, browser->zoom.until ?: ~0ULL };

	if (zoom_has_thread(&browser->zoom))
		slice.task = profile_find_task(browser->profile, &browser->zoom.thread);
	if (browser->diff || !browser->profile->wait_log)
		return (struct wait_table){ browser->graph };

	struct wait_table table = wait_table_of(browser->graph, slice);

	wait_table_limit(&table, browser->options.table.least_percent);
	return table;
}

static void update(struct view *view, struct browser *browser)
{
	struct waits *self = (struct waits *)view;

	wait_table_free(&self->table);
	self->table = filtered_waits(browser);
	wait_table_sort(&self->table, self->order);

	const struct wait_row *chosen = wait_table_find(&self->table, self->chosen);

	self->list.count = self->table.rows.len;
	self->list.cursor = chosen ? chosen - self->table.rows.items : 0;
	self->list.extra_rows = self->table.has_wakers;
	view->list = &self->list;
}

const struct wait_table *browser_waits(struct browser *browser)
{
	struct view *view = browser->tabs[WAITS_TAB];

	if (!EXCHANGE(view->up_to_date, true))
		update(view, browser);
	return &((struct waits *)view)->table;
}

static const struct wait_row *current_row(const struct waits *self)
{
	return self->table.rows.len ? &self->table.rows.items[self->list.cursor] : NULL;
}

static bool matches(struct view *view, struct browser *browser, size_t item)
{
	const struct wait_row *row = &((struct waits *)view)->table.rows.items[item];
	AUTO_VEC u32_vec frames = wait_frames(browser->graph, row->longest.stack, false);

	vec_foreach(frame, &frames)
		if (browser_matches(browser, profile_function(browser->profile, *frame)->name))
			return true;
	return false;
}

static void draw_row(struct waits *self, struct browser *browser, size_t item)
{
	const struct wait_row *row = &self->table.rows.items[item];
	struct buffer *text = &browser->scratch;
	struct pen pen = scroller_pen(&self->list, item);

	text->len = 0;
	waits_add_columns(&self->table, row, screen_width(), text);
	pen_put(&pen, STYLE_PLAIN, buffer_text(text));
	text->len = 0;
	summarize_wait(&self->table, row, pen_room(&pen), text);
	pen_put(&pen, matches(&self->view, browser, item) ? STYLE_MATCH : STYLE_BOLD,
		buffer_text(text));
	pen_finish(&pen, STYLE_PLAIN);
	if (!row->wakers.len)
		return;
	pen = (struct pen){ pen.y + 1, WAKER_INDENT, screen_width() };
	text->len = 0;
	summarize_waker(&self->table, row, row->wakers.items, pen_room(&pen), text);
	pen_put(&pen, STYLE_DIM, buffer_text(text));
}

static void explain_emptiness(const struct browser *browser)
{
	struct pen pen = { MAX(body_end() / 2, BODY_TOP), 2, screen_width() };

	if (browser->diff)
		pen_put(&pen, STYLE_NOTICE, "For the waits of one recording, use mprof report.");
	else if (!browser->has_waits)
		pen_put(&pen, STYLE_NOTICE, "To see where threads wait, record with --off-cpu.");
	else if (!metric_has_blocked_time(browser_metric(browser)))
		pen_put(&pen, STYLE_NOTICE, "This event has no blocked time: e goes to the next.");
	else
		draw_nothing(browser);
}

static void draw(struct view *view, struct browser *browser)
{
	static const char *const orders[] = { "total", "longest", "count" };
	struct waits *self = (struct waits *)view;
	struct pen pen = pen_at(BODY_TOP);

	scroller_place(&self->list, BODY_TOP + 1, body_end());
	if (!self->table.rows.len) {
		explain_emptiness(browser);
		return;
	}
	browser->scratch.len = 0;
	waits_add_columns(&self->table, NULL, screen_width(), &browser->scratch);
	pen_printf(&pen, STYLE_HEADING, "%sWaits in", buffer_text(&browser->scratch));
	pen_printf(&pen, STYLE_DIM, "  (by %s)", orders[self->order]);
	scroller_foreach(i, &self->list)
		draw_row(self, browser, i);
	self->chosen = self->list.cursor ? current_row(self)->longest.stack : 0;
}

void waits_show(struct browser *browser)
{
	const metric_vec *metrics = &browser->metrics;

	browser_choose_tab(browser, WAITS_TAB);
	/* From the last, which is wall-clock if there is that. */
	for (size_t i = metrics->len;
	     i-- > 0 && !metric_has_blocked_time(browser_metric(browser));) {
		if (metric_has_blocked_time(&metrics->items[i])) {
			browser->metric = i;
			browser_reweigh(browser);
		}
	}
}

static bool act(struct view *view, struct browser *browser, struct input input)
{
	struct waits *self = (struct waits *)view;
	const struct wait_row *row = current_row(self);

	if (input.action == ACTION_SORT) {
		self->order = (self->order + 1) % WAIT_ORDER_COUNT;
		wait_table_sort(&self->table, self->order);
		self->list.cursor = 0;
	} else if (row && input.action == ACTION_ENTER) {
		browser_open(browser, wakers_view_new(row->longest.stack));
	} else if (row && input.action == ACTION_LONGEST_WAIT) {
		timeline_show(browser, row->longest);
	} else {
		return false;
	}
	return true;
}

static struct cursor_target target(struct view *view, struct browser *browser)
{
	const struct waits *self = (struct waits *)view;
	const struct wait_row *row = current_row(self);

	return (struct cursor_target){ row ? summary_main_frame(&self->table, row) : 0 };
}

static void release(struct view *view)
{
	wait_table_free(&((struct waits *)view)->table);
}

const struct view_class waits_view = {
	.title = "Waits",
	.hints = HINTS({ "Enter", "stacks" }, { "L", "longest wait" }, { "s", "sort" },
		       { "/", "search" }, { "f", "focus" }),
	.size = sizeof(struct waits),
	.update = update,
	.draw = draw,
	.act = act,
	.target = target,
	.matches = matches,
	.find_heaviest = search_from_top,
	.free = release,
};
