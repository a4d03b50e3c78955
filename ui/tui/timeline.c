/*
 * The timeline: a strip of activity for each thread, from which to choose a thread or a range of
 * time. Below the strips are the functions that ran at the cursor.
 */
#include "ui/tui/widgets.h"

#include <math.h>

#include "util/query/timeline.h"

enum {
	TICK_SPACING = 14,
	MOST_DETAILS = 12
};

struct timeline {
	struct view view;
	struct scroller list;
	struct slice span;
	portion_vec threads; /* the first is all of them together */
	struct task chosen;
	int column, mark; /* the cursor, and the other end of a range */
	bool marking;
	u32 hottest; /* a frame, at the cursor */
};

static int label_width(void)
{
	return MIN(screen_width() / 3, 32);
}

static int strip_width(void)
{
	return MAX(screen_width() - label_width() - 1, 1);
}

static void update(struct view *view, struct browser *browser)
{
	struct timeline *self = (struct timeline *)view;
	const struct profile *profile = browser->profile;
	u32 chosen = self->chosen.comm ? profile_find_task(profile, &self->chosen) : 0;

	browser_span(browser, &self->span.from, &self->span.until);
	AUTO_VEC portion_vec threads =
		timeline_threads(profile, &browser->graph->weights, self->span);

	if (browser->live && !view->list)
		self->column = strip_width() - 1;
	self->threads.len = 0;
	self->list.cursor = 0;
	self->hottest = 0;
	vec_push(&self->threads, (struct portion){ .weight = portions_sum(&threads) });
	vec_foreach(thread, &threads) {
		if (thread->index == chosen)
			self->list.cursor = self->threads.len;
		vec_push(&self->threads, *thread);
	}
	self->list.count = self->threads.len;
	view->list = &self->list;
}

static u64 time_at(const struct timeline *self, int column)
{
	return self->span.from +
	       (u64)((double)(self->span.until - self->span.from) * column / strip_width());
}

/* What is under the cursor, or marked. */
static struct slice chosen_slice(const struct timeline *self)
{
	int other = self->marking ? self->mark : self->column;

	return (struct slice){ time_at(self, MIN(self->column, other)),
			       time_at(self, MAX(self->column, other) + 1),
			       self->threads.items[self->list.cursor].index };
}

static void draw_axis(const struct timeline *self, const struct browser *browser)
{
	double tick = (double)(time_at(self, TICK_SPACING) - self->span.from) / NSEC_PER_SEC;
	int decimals = tick > 0 ? (int)MIN(MAX(1 - floor(log10(tick)), 0), 6) : 0;
	struct pen pen = pen_at(BODY_TOP);

	pen_cell(&pen, STYLE_HEADING, " Thread", label_width());
	for (int column = 0; column + TICK_SPACING * 2 / 3 < strip_width();
	     column += TICK_SPACING) {
		pen.x = label_width() + column;
		pen_printf(&pen, STYLE_DIM, "%s%.*f s", glyph("▏", "|"), decimals,
			   browser_seconds(browser, time_at(self, column)));
	}
}

static const char *label_of(struct browser *browser, u32 task)
{
	const struct task *thread = &browser->profile->tasks.items[task];

	if (!task)
		return "All threads";
	browser->scratch.len = 0;
	buffer_printf(&browser->scratch, "%s %d", thread->comm, thread->tid);
	return buffer_text(&browser->scratch);
}

static void draw_strip(const struct timeline *self, struct browser *browser, size_t item,
		       const double *strip, double full)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇" };
	static const char *const dots[] = { " ", ".", ".", ":", ":", "=", "#", "#" };
	const struct portion *thread = &self->threads.items[item];
	const struct task *task = &browser->profile->tasks.items[thread->index];
	bool left_out = zoom_has_thread(&browser->zoom) &&
			(task->tid != browser->zoom.thread.tid || !thread->index);
	const char *label = label_of(browser, thread->index);
	int other = self->marking ? self->mark : self->column;
	struct pen pen = scroller_pen(&self->list, item);
	enum style style = item ? STYLE_BAR : STYLE_KERNEL;

	if (left_out)
		style = STYLE_DIM;
	pen_put(&pen, STYLE_PLAIN, " ");
	pen_cell(&pen, left_out ? STYLE_DIM : name_style(browser, 0, label), label,
		 label_width() - 8);
	pen_printf(&pen, STYLE_DIM, "%5.1f%% ",
		   percent(thread->weight.period, self->threads.items[0].weight.period));
	pen.x = label_width();
	pen.selected = false;
	for (int column = 0; column < strip_width(); column++) {
		size_t level = strip[column] > 0
				       ? (size_t)MIN(MAX(lround(7 * strip[column] / full), 1), 7)
				       : 0;
		bool in_range =
			column >= MIN(self->column, other) && column <= MAX(self->column, other);

		pen_put(&pen, in_range ? STYLE_RANGE : style, glyph(blocks[level], dots[level]));
	}
}

static void draw_strips(const struct timeline *self, struct browser *browser)
{
	const struct scroller *list = &self->list;
	size_t count = MIN(list->count - list->top, (size_t)list->height), width = strip_width();
	bool is_time = metric_is_time(browser_metric(browser));
	AUTO_FREE double *strips =
		timeline_strips(browser->profile, &browser->graph->weights, self->span, is_time,
				self->threads.items + list->top, count, width);
	/* For a clock, a thread's strip is full when it never stops. */
	double bucket = is_time ? (double)(self->span.until - self->span.from) / (double)width : 0;
	double full[2] = { bucket, bucket }; /* for all threads, and for one */

	for (size_t i = 0; i < count * width; i++) {
		bool is_one = list->top + i / width > 0;

		if (!is_one || !is_time)
			full[is_one] = MAX(full[is_one], strips[i]);
	}
	scroller_foreach(i, list)
		draw_strip(self, browser, i, strips + (i - list->top) * width, full[i > 0]);
}

static void draw_details(struct timeline *self, struct browser *browser, int y)
{
	struct slice slice = chosen_slice(self);
	AUTO_VEC portion_vec functions = timeline_functions(
		browser->profile, &browser->graph->weights, slice, browser->inlines);
	struct weight whole = portions_sum(&functions);
	struct pen pen = pen_at(y);

	pen_printf(&pen, STYLE_HEADING, " %s, %.3f-%.3f s", label_of(browser, slice.task),
		   browser_seconds(browser, slice.from), browser_seconds(browser, slice.until));
	pen_printf(&pen, STYLE_DIM, "  %s sample%s", text_count(whole.samples).text,
		   whole.samples == 1 ? "" : "s");
	pen_rule(&pen);
	for (size_t i = 0; i < functions.len && ++y < body_end(); i++) {
		const struct portion *function = &functions.items[i];
		const char *name = profile_function(browser->profile, function->index)->name;

		pen = pen_at(y);
		pen_percent(&pen, percent(function->weight.period, whole.period));
		pen_bar(&pen, STYLE_BAR, function->weight.period, whole.period);
		pen_name(&pen, name_style(browser, function->index, name), name, pen_room(&pen));
	}
	self->hottest = functions.len ? functions.items[0].index : 0;
}

static void draw(struct view *view, struct browser *browser)
{
	struct timeline *self = (struct timeline *)view;
	int details = MIN((body_end() - BODY_TOP) / 4, MOST_DETAILS);
	int end = MIN(body_end() - details - 1, BODY_TOP + 1 + (int)self->list.count);

	if (self->threads.len == 1) {
		draw_nothing(browser);
		return;
	}
	self->column = MIN(self->column, strip_width() - 1);
	self->mark = MIN(self->mark, strip_width() - 1);
	scroller_place(&self->list, BODY_TOP + 1, end);
	draw_axis(self, browser);
	draw_strips(self, browser);
	draw_details(self, browser, end + 1);
	self->chosen = browser->profile->tasks.items[self->threads.items[self->list.cursor].index];
}

/* Sets the marked range as a filter, or else the thread under the cursor. */
static void choose(struct timeline *self, struct browser *browser)
{
	struct slice slice = chosen_slice(self);
	const struct task *tasks = browser->profile->tasks.items;
	struct zoom zoom = browser->zoom;

	if (self->marking) {
		zoom.from = slice.from;
		zoom.until = MAX(slice.until, slice.from + 1);
		self->marking = false;
		self->column = 0;
	} else if (zoom_has_thread(&zoom) &&
		   (!slice.task || zoom.thread.tid == tasks[slice.task].tid)) {
		zoom.thread = (struct task){ 0 };
	} else if (slice.task) {
		zoom.thread = tasks[slice.task];
	} else {
		browser_say(browser, "Choose a thread, or mark a range of time with Space.");
		return;
	}
	browser_zoom(browser, zoom);
}

/* A drag along the strips chooses a range. */
static bool use_mouse(struct timeline *self, struct browser *browser, struct input input)
{
	int column = MIN(MAX(input.x - label_width(), 0), strip_width() - 1);

	if (input.action == ACTION_PRESS) {
		if (input.x < label_width() || !scroller_act(&self->list, input))
			return false;
		self->mark = self->column = column;
		self->marking = true;
	} else if (self->marking) {
		self->column = column;
		self->marking = column != self->mark;
		if (self->marking)
			choose(self, browser);
	}
	return true;
}

static bool act(struct view *view, struct browser *browser, struct input input)
{
	struct timeline *self = (struct timeline *)view;
	const int moves[ACTION_COUNT] = { [ACTION_LEFT] = -1,
					  [ACTION_RIGHT] = 1,
					  [ACTION_PREVIOUS] = -TICK_SPACING,
					  [ACTION_NEXT] = TICK_SPACING,
					  [ACTION_HOME] = -strip_width(),
					  [ACTION_END] = strip_width() };

	if (moves[input.action]) {
		self->column = MIN(MAX(self->column + moves[input.action], 0), strip_width() - 1);
	} else if (input.action == ACTION_PRESS || input.action == ACTION_RELEASE) {
		return use_mouse(self, browser, input);
	} else if (input.action == (self->marking ? ACTION_BACK : ACTION_MARK)) {
		self->marking = !self->marking;
		self->mark = self->column;
	} else if (input.action == ACTION_ENTER || input.action == ACTION_MARK ||
		   input.action == ACTION_THREAD) {
		if (input.action == ACTION_THREAD)
			self->marking = false;
		choose(self, browser);
	} else {
		return false;
	}
	return true;
}

static struct cursor_target target(struct view *view, struct browser *browser)
{
	return (struct cursor_target){ ((struct timeline *)view)->hottest };
}

static bool matches(struct view *view, struct browser *browser, size_t item)
{
	return browser_matches(
		browser, label_of(browser, ((struct timeline *)view)->threads.items[item].index));
}

static void release(struct view *view)
{
	vec_free(&((struct timeline *)view)->threads);
}

const struct view_class timeline_view = {
	.title = "Timeline",
	.hints = HINTS({ "Space", "start/end a range" }, { "Enter", "only this thread" },
		       { "Esc", "undo" }, { "Tab", "leap" }, { "/", "search" }),
	.size = sizeof(struct timeline),
	.update = update,
	.draw = draw,
	.act = act,
	.target = target,
	.matches = matches,
	.free = release,
};
