/*
 * The flame chart: one thread's stacks in time order, with the root at the top. A call has a box in
 * each column where it takes most of the time. The cursor is a moment and a depth.
 */
#include "ui/tui/boxes.h"
#include "ui/tui/strips.h"

#define NARROWEST_WINDOW 10000ULL /* nanoseconds */
/* With more samples, the search for stalls is slow enough to wait for Tab. */
#define MOST_SEARCHED_UNASKED (1 << 21)

struct flame_chart {
	struct view view;
	struct chart chart;
	portion_vec threads; /* the busiest first */
	struct task thread;  /* the one that is shown; unlike its index, this outlasts an update */
	struct slice span;   /* all that the filters leave */
	struct slice window; /* the thread, and the part of the span on the screen */
	bool zoomed;
	u64 time;
	int depth;
	struct chart_column *columns;
	struct boxes boxes;
	int laid_out_width; /* 0 if the boxes are out of date */
	call_run_vec stalls;
	size_t stall; /* the last that Tab went to, from 1 */
};

static u64 length_of(struct slice slice)
{
	return slice.until - slice.from;
}

/* Keeps the window inside the span, and the cursor inside the window. */
static void set_window(struct flame_chart *self, s64 from, u64 length)
{
	length = MIN(MAX(length, NARROWEST_WINDOW), length_of(self->span));
	self->window.from = MIN(MAX(from, (s64)self->span.from), (s64)(self->span.until - length));
	self->window.until = self->window.from + length;
	self->zoomed = length < length_of(self->span);
	self->time = MIN(MAX(self->time, self->window.from), self->window.until - 1);
	self->laid_out_width = 0;
}

static void set_thread(struct flame_chart *self, u32 task)
{
	if (task)
		chart_load(&self->chart, task);
	self->window.task = task;
	self->thread = self->chart.graph->profile->tasks.items[task];
	self->laid_out_width = 0;
}

static void point_at(struct flame_chart *self, struct call_run run)
{
	set_thread(self, run.slice.task);
	self->time = run.slice.from + length_of(run.slice) / 2;
	self->depth = chart_depth(self->chart.graph, run.call) - 1;
}

/* The run takes three quarters of the width, so that what came before and after it shows. */
static void zoom_to(struct flame_chart *self, struct call_run run)
{
	u64 margin = length_of(run.slice) / 6;

	point_at(self, run);
	set_window(self, (s64)(run.slice.from - margin), length_of(run.slice) + 2 * margin);
	self->boxes.top = self->depth - 2;
}

static const call_run_vec *stalls_of(struct flame_chart *self)
{
	if (!self->stalls.items)
		self->stalls = chart_stalls(&self->chart);
	return &self->stalls;
}

static bool has_thread(const struct flame_chart *self, u32 task)
{
	vec_foreach(thread, &self->threads)
		if (thread->index == task)
			return true;
	return false;
}

static void update(struct view *view, struct browser *browser)
{
	struct flame_chart *self = (struct flame_chart *)view;
	const struct profile *profile = browser->profile;
	const struct zoom *zoom = &browser->zoom;

	browser_span(browser, &self->span.from, &self->span.until);
	self->span.task = zoom_has_thread(zoom) ? profile_find_task(profile, &zoom->thread) : 0;
	chart_start(&self->chart, browser->graph, browser_metric(browser), self->span);
	vec_free(&self->threads);
	vec_free(&self->stalls);
	self->threads = chart_threads(&self->chart);
	self->stall = 0;
	self->boxes.y = BODY_TOP + 2; /* below the axis and the strip */

	u32 task = self->thread.comm ? profile_find_task(profile, &self->thread) : 0;

	if (has_thread(self, task))
		set_thread(self, task);
	else if (profile->timed_samples.len <= MOST_SEARCHED_UNASKED && stalls_of(self)->len)
		point_at(self, self->stalls.items[0]);
	else
		set_thread(self, self->threads.len ? self->threads.items[0].index : 0);
	/* Last, as a stall may lie outside the window. */
	set_window(self, (s64)self->window.from, self->zoomed ? length_of(self->window) : ~0ULL);
}

static void lay_out(struct flame_chart *self)
{
	int width = screen_width();

	if (EXCHANGE(self->laid_out_width, width) == width)
		return;
	free(self->columns);
	self->columns = chart_columns(&self->chart, self->window, width);
	boxes_from_columns(&self->boxes, self->chart.graph, self->columns, width);
}

static int cursor_column(const struct flame_chart *self)
{
	return (int)((double)(self->time - self->window.from) / (double)length_of(self->window) *
		     screen_width());
}

/* Of the boxes that are not below the cursor, the nearest in time, and of those the deepest. */
static const struct box *cursor_box(struct flame_chart *self)
{
	const struct box *best = NULL;
	int x = cursor_column(self), nearest = INT32_MAX;

	lay_out(self);
	vec_foreach(box, &self->boxes.all) {
		int distance = MAX(MAX(box->x - x, x - (box->x + box->width - 1)), 0);

		if (box->depth > MAX(self->depth, 0) || distance > nearest)
			continue;
		if (!best || distance < nearest || box->depth > best->depth)
			best = box;
		nearest = distance;
	}
	return best;
}

static struct slice slice_of(const struct flame_chart *self, int x, int width)
{
	return (struct slice){ slice_time_at(self->window, x, screen_width()),
			       slice_time_at(self->window, x + width, screen_width()),
			       self->window.task };
}

static struct call_run run_of(const struct flame_chart *self, const struct box *box)
{
	return chart_run_in(&self->chart, box->call, slice_of(self, box->x, box->width));
}

static void select_box(struct flame_chart *self, const struct box *box)
{
	struct slice slice = slice_of(self, box->x + box->width / 2, 1);

	self->time = slice.from + length_of(slice) / 2;
	self->depth = box->depth;
}

/* In wall-clock time, a box has the colour of the state that its columns are mostly in. */
static enum style style_of(struct browser *browser, const struct box *box,
			   const struct state_times *cells)
{
	enum style style = box_style(browser, box->call);
	struct state_times times = { 0 };

	if (style == STYLE_MATCH || browser_metric(browser)->kind != METRIC_WALL_CLOCK)
		return style;
	for (int x = box->x; x < box->x + box->width; x++)
		state_times_add(&times, cells[x]);
	return STYLE_BOX_STATE + state_times_main(times) * BOX_SHADES + box->call % BOX_SHADES;
}

static void mark_brief_calls(const struct flame_chart *self)
{
	for (int x = 0; x < screen_width(); x++) {
		int depth = chart_depth(self->chart.graph, self->columns[x].call);
		struct pen pen = { self->boxes.y + depth - self->boxes.top, x, x + 1 };

		if (self->columns[x].has_brief && boxes_show_depth(&self->boxes, depth))
			pen_put(&pen, STYLE_DIM, glyph("┆", ":"));
	}
}

static void draw_detail(const struct flame_chart *self, struct browser *browser,
			const struct box *box)
{
	struct pen pen = pen_at(body_end() - 2);

	pen_printf(&pen, STYLE_HEADING, " %s %d  ", self->thread.comm, self->thread.tid);
	if (!box) {
		pen_put(&pen, STYLE_NOTICE, "No samples at this time.");
		return;
	}

	struct call_run run = run_of(self, box);

	pen_slice(&pen, STYLE_PLAIN, browser, run.slice);
	pen_printf(&pen, STYLE_BOLD, "  %s  ", text_duration(length_of(run.slice)).text);
	pen_call(&pen, browser, box->call);
	pen_printf(&pen, STYLE_DIM, "  %s sample%s", text_count(run.samples).text,
		   run.samples == 1 ? "" : "s");
}

static void draw(struct view *view, struct browser *browser)
{
	struct flame_chart *self = (struct flame_chart *)view;
	int width = screen_width();

	if (!self->threads.len) {
		draw_nothing(browser);
		return;
	}

	const struct box *current = cursor_box(self);
	AUTO_FREE struct state_times *cells =
		timeline_strips(browser->graph, browser_metric(browser), self->window,
				&(struct portion){ self->window.task }, 1, width);
	u64 full = strip_thread_peak(browser, cells, width, length_of(self->window) / width);
	struct strip strip = { cells, full, .height = 1, .lit_from = cursor_column(self),
			       .lit_until = cursor_column(self) + 1 };

	pen_axis(&(struct pen){ BODY_TOP, 0, width }, browser, self->window);
	pen_strip(&(struct pen){ BODY_TOP + 1, 0, width }, browser, &strip, 0);
	boxes_scroll_to(&self->boxes, current ? current->depth : 0);
	vec_foreach(box, &self->boxes.all)
		if (boxes_show_depth(&self->boxes, box->depth))
			box_draw(&self->boxes, browser, box, style_of(browser, box, cells),
				 box == current);
	mark_brief_calls(self);
	draw_detail(self, browser, current);

	struct pen legend = boxes_draw_legend(&self->boxes, browser);

	pen_printf(&legend, STYLE_DIM, "%sbrief calls ", glyph("┆", ":"));
	if (self->stall)
		pen_printf(&legend, STYLE_NOTICE, " stall %zu/%zu", self->stall, self->stalls.len);
}

/* The cursor stays in its column. */
static void scale_window(struct flame_chart *self, double factor)
{
	double before = (double)(self->time - self->window.from) * factor;

	set_window(self, (s64)self->time - (s64)before,
		   (u64)((double)length_of(self->window) * factor));
}

static void pan(struct flame_chart *self, int step)
{
	u64 length = length_of(self->window);

	set_window(self, (s64)self->window.from + step * (s64)length / 4, length);
}

static void go_to_stall(struct flame_chart *self, struct browser *browser, int step)
{
	size_t count = stalls_of(self)->len;

	if (!count) {
		browser_say(browser, "No call stands out from those around it.");
		return;
	}
	if (step > 0)
		self->stall = self->stall % count + 1;
	else
		self->stall = self->stall > 1 ? self->stall - 1 : count;
	zoom_to(self, self->stalls.items[self->stall - 1]);
}

static void change_thread(struct flame_chart *self, int step)
{
	size_t count = self->threads.len, at = 0;

	while (self->threads.items[at].index != self->window.task)
		at++;
	set_thread(self, self->threads.items[(at + count + step) % count].index);
}

/* Filters the other views to this thread, and with `run` to its time too. */
static void narrow_browser(const struct flame_chart *self, struct browser *browser,
			   const struct call_run *run)
{
	struct zoom zoom = browser->zoom;

	zoom.thread = self->thread;
	if (run) {
		zoom.from = run->slice.from + 1; /* the sample before it is dated at its start */
		zoom.until = run->slice.until + 1;
	}
	browser_zoom(browser, zoom);
}

static bool act_on_box(struct flame_chart *self, struct browser *browser, struct input input,
		       const struct box *current)
{
	const struct box *clicked =
		input.action == ACTION_PRESS ? boxes_clicked(&self->boxes, input) : NULL;
	int rows = boxes_climb(&self->boxes, input.action);

	if (rows) {
		self->depth = (int)MIN((s64)current->depth + rows, INT32_MAX);
	} else if (input.action == ACTION_LEFT || input.action == ACTION_RIGHT) {
		int step = input.action == ACTION_LEFT ? -1 : 1;
		const struct box *next = boxes_beside(&self->boxes, current, step);

		if (next)
			select_box(self, next);
		else
			pan(self, step);
	} else if (input.action == ACTION_ENTER || clicked == current) {
		zoom_to(self, run_of(self, current));
	} else if (clicked) {
		select_box(self, clicked);
	} else if (input.action == ACTION_MARK) {
		struct call_run run = run_of(self, current);

		narrow_browser(self, browser, &run);
	} else {
		return false;
	}
	return true;
}

static bool act(struct view *view, struct browser *browser, struct input input)
{
	struct flame_chart *self = (struct flame_chart *)view;
	enum action action = input.action;

	if (!self->threads.len)
		return false;
	if (action == ACTION_ZOOM_IN || action == ACTION_ZOOM_OUT) {
		scale_window(self, action == ACTION_ZOOM_IN ? 0.5 : 2);
	} else if (action == ACTION_PAN_LEFT || action == ACTION_PAN_RIGHT) {
		pan(self, action == ACTION_PAN_LEFT ? -1 : 1);
	} else if (action == ACTION_NEXT || action == ACTION_PREVIOUS) {
		go_to_stall(self, browser, action == ACTION_NEXT ? 1 : -1);
	} else if (action == ACTION_NEXT_THREAD || action == ACTION_PREVIOUS_THREAD) {
		change_thread(self, action == ACTION_NEXT_THREAD ? 1 : -1);
	} else if (action == ACTION_BACK && self->zoomed) {
		set_window(self, 0, ~0ULL);
	} else if (action == ACTION_THREAD && !zoom_has_thread(&browser->zoom)) {
		narrow_browser(self, browser, NULL);
	} else {
		const struct box *current = cursor_box(self);

		return current && act_on_box(self, browser, input, current);
	}
	return true;
}

static struct cursor_target target(struct view *view, struct browser *browser)
{
	const struct box *box = cursor_box((struct flame_chart *)view);

	return target_of_call(browser->graph, box ? box->call : 0);
}

static bool find(struct view *view, struct browser *browser, int step)
{
	struct flame_chart *self = (struct flame_chart *)view;
	const struct box *match = boxes_find(&self->boxes, browser, cursor_box(self), step);

	if (match) {
		select_box(self, match);
		return true;
	}

	u32 heaviest = graph_search(browser->graph, browser->search.items).heaviest;

	/* A match that is not on the screen is zoomed to, but not in the midst of typing. */
	if (heaviest && step) {
		struct call_run run = chart_longest_run(&self->chart, heaviest);

		if (run.samples)
			zoom_to(self, run);
	}
	return heaviest;
}

void chart_show(struct browser *browser, struct slice slice)
{
	browser_choose_tab(browser, ACTION_CHART - ACTION_FUNCTIONS);

	struct flame_chart *self = (struct flame_chart *)browser_view(browser);

	if (!has_thread(self, slice.task)) {
		browser_say(browser, "Thread %d has no samples that pass the filters.",
			    browser->profile->tasks.items[slice.task].tid);
		return;
	}
	zoom_to(self, (struct call_run){ slice });
	self->depth = INT32_MAX;
}

static void release(struct view *view)
{
	struct flame_chart *self = (struct flame_chart *)view;

	chart_free(&self->chart);
	vec_free(&self->threads);
	vec_free(&self->stalls);
	vec_free(&self->boxes.all);
	free(self->columns);
}

const struct view_class chart_view = {
	.title = "Chart",
	.hints = HINTS({ "Tab", "next stall" }, { "+ -", "zoom" }, { "< >", "pan" },
		       { "[ ]", "thread" }, { "Esc", "all" }, { "Enter", "zoom to this" },
		       { "Space", "only this" }, { "/", "search" }),
	.size = sizeof(struct flame_chart),
	.update = update,
	.draw = draw,
	.act = act,
	.target = target,
	.find = find,
	.free = release,
};
