/*
 * The timeline: a strip of activity for each thread, from which to choose a thread or a range of
 * time. Below the strips are the functions that ran at the cursor.
 */
#include "ui/tui/states.h"
#include "ui/tui/strips.h"

enum {
	MOST_DETAILS = 12,
	TALLEST_STRIP = 6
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
	return slice_time_at(self->span, column, strip_width());
}

/* What is under the cursor, or marked. */
static struct slice chosen_slice(const struct timeline *self)
{
	int other = self->marking ? self->mark : self->column;

	return (struct slice){ time_at(self, MIN(self->column, other)),
			       time_at(self, MAX(self->column, other) + 1),
			       self->threads.items[self->list.cursor].index };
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
		       struct strip strip)
{
	const struct portion *thread = &self->threads.items[item];
	const struct task *task = &browser->profile->tasks.items[thread->index];
	const char *label = label_of(browser, thread->index);
	struct pen pen = scroller_pen(&self->list, item);
	int foot = pen.y + self->list.extra_rows;

	strip.dim = zoom_has_thread(&browser->zoom) &&
		    (task->tid != browser->zoom.thread.tid || !thread->index);
	for (int row = 0; row < strip.height; row++)
		pen_strip(&(struct pen){ foot + 1 - strip.height + row, label_width(),
					 screen_width() - 1 },
			  browser, &strip, row);
	pen.y = foot;
	pen_put(&pen, STYLE_PLAIN, " ");
	pen_cell(&pen, strip.dim ? STYLE_DIM : name_style(browser, 0, label), label,
		 label_width() - 8);
	pen_printf(&pen, STYLE_DIM, "%5.1f%% ",
		   percent(thread->weight.period, self->threads.items[0].weight.period));
}

/* The threads on the screen share one scale, on which the busiest moment is full. */
static void draw_strips(const struct timeline *self, struct browser *browser)
{
	const struct scroller *list = &self->list;
	size_t count = MIN(list->count - list->top, (size_t)list->height), width = strip_width();
	AUTO_FREE struct state_times *cells =
		timeline_strips(browser->graph, browser_metric(browser), self->span,
				self->threads.items + list->top, count, width);
	size_t of_all = count && !list->top ? width : 0;
	u64 full = strip_thread_peak(browser, cells + of_all, count * width - of_all,
				     time_at(self, 1) - self->span.from);
	int other = self->marking ? self->mark : self->column;
	struct strip strip = { .height = 1 + list->extra_rows,
			       .lit_from = MIN(self->column, other),
			       .lit_until = MAX(self->column, other) + 1 };

	/* Wall-clock time fills every strip to the top, so only an empty row can part them. */
	if (browser_metric(browser)->kind == METRIC_WALL_CLOCK && strip.height > 2)
		strip.height--;
	scroller_foreach(i, list) {
		strip.cells = cells + (i - list->top) * width;
		strip.full = i ? full : strip_peak(cells, width);
		draw_strip(self, browser, i, strip);
	}
}

static void draw_details(struct timeline *self, struct browser *browser, int y)
{
	struct slice slice = chosen_slice(self);
	AUTO_VEC portion_vec functions = timeline_functions(browser->graph, slice);
	struct weight whole = portions_sum(&functions);
	struct pen pen = pen_at(y);

	pen_printf(&pen, STYLE_HEADING, " %s, ", label_of(browser, slice.task));
	pen_slice(&pen, STYLE_HEADING, browser, slice);
	pen_printf(&pen, STYLE_DIM, "  %s sample%s", text_count(whole.samples).text,
		   whole.samples == 1 ? "" : "s");
	pen_rule(&pen);
	for (size_t i = 0; i < functions.len && ++y < body_end(); i++) {
		const struct portion *function = &functions.items[i];
		const char *name = profile_function(browser->profile, function->index)->name;

		pen = pen_at(y);
		pen_percent(&pen, percent(function->weight.period, whole.period));
		pen_gauge(&pen, browser, function->weight.period, whole.period, function->states);
		pen_name(&pen, name_style(browser, function->index, name), name, pen_room(&pen));
	}
	self->hottest = functions.len ? functions.items[0].index : 0;
}

static void draw(struct view *view, struct browser *browser)
{
	struct timeline *self = (struct timeline *)view;
	int details = MIN((body_end() - BODY_TOP) / 4, MOST_DETAILS);
	int room = body_end() - details - 2 - BODY_TOP, count = (int)self->list.count;
	int height = MIN(MAX(room / count, 1), TALLEST_STRIP);
	int end = BODY_TOP + 1 + MIN(room, count * height);
	struct pen heading = { BODY_TOP, 0, screen_width() - 1 };

	if (self->threads.len == 1) {
		draw_nothing(browser);
		return;
	}
	self->column = MIN(self->column, strip_width() - 1);
	self->mark = MIN(self->mark, strip_width() - 1);
	self->list.extra_rows = height - 1;
	scroller_place(&self->list, BODY_TOP + 1, end);
	pen_cell(&heading, STYLE_HEADING, " Thread", label_width());
	pen_axis(&heading, browser, self->span);
	draw_strips(self, browser);
	draw_details(self, browser, end + 1);
	self->chosen = browser->profile->tasks.items[self->threads.items[self->list.cursor].index];
}

void timeline_show(struct browser *browser, struct timed_sample wait)
{
	size_t tab = ACTION_TIMELINE - ACTION_FUNCTIONS;
	struct timeline *self = (struct timeline *)browser->tabs[tab];
	struct zoom zoom = browser->zoom;
	u64 length = MAX(wait.period, 1);

	/* The wait fills the middle half. */
	zoom.from = wait.time - MIN(length + length / 2, wait.time);
	zoom.until = wait.time + length / 2 + 1;
	self->chosen = browser->profile->tasks.items[wait.task];
	self->column = strip_width() / 2;
	self->marking = false;
	browser_choose_tab(browser, tab);
	browser_zoom(browser, zoom);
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
	} else if (input.action == ACTION_CHART && self->list.cursor) {
		chart_show(browser, self->marking
					    ? chosen_slice(self)
					    : (struct slice){ self->span.from, self->span.until,
							      chosen_slice(self).task });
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
	.hints = HINTS({ "Space", "start/end a range" }, { "Enter", "this thread" },
		       { "T", "processes" }, { "Esc", "undo" }, { "Tab", "leap" },
		       { "/", "search" }),
	.size = sizeof(struct timeline),
	.update = update,
	.draw = draw,
	.act = act,
	.target = target,
	.matches = matches,
	.free = release,
};
