/*
 * The timeline as a tree of processes: each has a bar from its birth to its exit. Below the bars is
 * the whole command line of the one at the cursor.
 */
#include "ui/tui/strips.h"
#include "util/query/process_tree.h"

enum {
	AMOUNT_WIDTH = 10,
	DEEPEST_INDENT = 12,
	BUSY_PERCENT = 10 /* of its life */
};

struct waterfall {
	struct view view;
	struct scroller list;
	struct slice span;
	process_tree nodes;
	bool by_weight;
};

static int label_width(void)
{
	return MIN(screen_width() / 2, 70);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct process_node *a = left, *b = right;

	return compare_weights(a->weight, b->weight) ?: COMPARE(a->process, b->process);
}

static void update(struct view *view, struct browser *browser)
{
	struct waterfall *self = (struct waterfall *)view;
	u32 chosen = self->nodes.len ? self->nodes.items[self->list.cursor].process : 0;

	browser_span(browser, &self->span.from, &self->span.until);
	vec_free(&self->nodes);
	self->nodes = process_tree_of(browser->graph, browser_metric(browser), self->span);
	if (self->by_weight)
		vec_sort(&self->nodes, compare_nodes);
	self->list.count = self->nodes.len;
	self->list.cursor = 0;
	vec_foreach(node, &self->nodes)
		if (node->process == chosen)
			self->list.cursor = node - self->nodes.items;
	view->list = &self->list;
}

static const struct lifetime *process_at(const struct waterfall *self,
					 const struct browser *browser, size_t item)
{
	return &browser->profile->processes.all.items[self->nodes.items[item].process];
}

static const char *cmdline_of(const struct browser *browser, const struct lifetime *process)
{
	return program_cmdline(&browser->profile->processes, process->program) ?: process->comm;
}

/* As far as the recording saw it. */
static struct slice life_of(const struct browser *browser, const struct lifetime *process)
{
	const struct time_span *span = &browser->profile->span;
	u64 born = process->born ? process->born : span->first;
	u64 exited = process->exited ? process->exited : span->last;

	return (struct slice){ born, MAX(exited, born) };
}

static int column_at(const struct waterfall *self, u64 time, int width)
{
	u64 since = MIN(MAX(time, self->span.from), self->span.until - 1) - self->span.from;

	return (int)((double)since / (double)(self->span.until - self->span.from) * width);
}

/* A process that mostly waits, as for its children, has a faint bar. */
static void draw_row(const struct waterfall *self, struct browser *browser, size_t item)
{
	const struct process_node *node = &self->nodes.items[item];
	const struct lifetime *process = process_at(self, browser, item);
	const struct metric *metric = browser_metric(browser);
	struct slice life = life_of(browser, process);
	struct pen pen = scroller_pen(&self->list, item);
	bool is_busy = metric_is_time(metric) ? percent(node->weight.period,
							life.until - life.from) >= BUSY_PERCENT
					      : weight_exists(node->weight);

	pen.end = label_width();
	pen_repeat(&pen, STYLE_PLAIN, " ",
		   1 + (self->by_weight ? 0 : MIN((int)node->depth, DEEPEST_INDENT)));
	pen_put(&pen, name_style(browser, 0, cmdline_of(browser, process)),
		program_brief(&browser->profile->processes, process->program) ?: process->comm);
	pen_finish(&pen, STYLE_PLAIN);
	pen.end = screen_width() - 1;
	pen_printf(&pen, is_busy ? STYLE_PLAIN : STYLE_DIM, "%*s ", AMOUNT_WIDTH - 1,
		   node->weight.period ? metric_amount(metric, node->weight.period).text : "");

	int first = column_at(self, life.from, pen_room(&pen));
	int last = column_at(self, life.until, pen_room(&pen));

	pen.selected = false;
	pen.x += first;
	pen_repeat(&pen, is_busy ? STYLE_RUNNING : STYLE_DIM,
		   is_busy ? glyph("▇", "#") : glyph("─", "-"), last + 1 - first);
}

static void draw_details(const struct waterfall *self, struct browser *browser, int y)
{
	const struct lifetime *process = process_at(self, browser, self->list.cursor);
	struct slice life = life_of(browser, process);
	const struct processes *processes = &browser->profile->processes;
	const char *excuse = browser->profile->pipeline->reruns.has_arguments
				     ? "Its command line is unknown."
				     : "Record with --args to see command lines.";
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec lines = { 0 };
	struct pen pen = pen_at(y);

	pen_printf(&pen, STYLE_HEADING, " %s %d, ", process->comm, process->pid);
	pen_slice(&pen, STYLE_HEADING, browser, life);
	pen_printf(&pen, STYLE_DIM, "  lived %s%s", process->born && process->exited ? "" : "over ",
		   text_duration(life.until - life.from).text);
	pen_rule(&pen);
	wrap_text(program_cmdline(processes, process->program) ?: excuse, screen_width() - 2,
		  &arena, &lines);
	for (size_t i = 0; i < lines.len && ++y < body_end(); i++)
		pen_put(&(struct pen){ y, 1, screen_width() }, STYLE_PLAIN, lines.items[i]);
}

static void draw(struct view *view, struct browser *browser)
{
	struct waterfall *self = (struct waterfall *)view;
	int details = (body_end() - BODY_TOP) / 5 + 1;
	int end = MIN(body_end() - details - 1, BODY_TOP + 1 + (int)self->list.count);
	struct pen heading = { BODY_TOP, 0, screen_width() - 1 };

	if (!self->nodes.len) {
		draw_nothing(browser);
		return;
	}
	pen_cell(&heading, STYLE_HEADING, " Process", label_width());
	pen_printf(&heading, STYLE_HEADING, "%*s ", AMOUNT_WIDTH - 1, "Self");
	pen_axis(&heading, browser, self->span);
	scroller_place(&self->list, BODY_TOP + 1, end);
	scroller_foreach(i, &self->list)
		draw_row(self, browser, i);
	draw_details(self, browser, end + 1);
}

static bool act(struct view *view, struct browser *browser, struct input input)
{
	struct waterfall *self = (struct waterfall *)view;
	u32 task = self->nodes.len ? self->nodes.items[self->list.cursor].busiest : 0;
	struct zoom zoom = browser->zoom;

	if (input.action == ACTION_SORT) {
		self->by_weight = !self->by_weight;
		update(view, browser);
		if (self->by_weight)
			self->list.cursor = 0;
		scroller_centre(&self->list);
	} else if (input.action == ACTION_ENTER && task) {
		zoom.thread = browser->profile->tasks.items[task];
		browser_zoom(browser, zoom);
		browser_choose_tab(browser, 0);
	} else if (input.action == ACTION_ENTER) {
		browser_say(browser, "This process has no samples.");
	} else if (input.action == ACTION_CHART && task) {
		struct slice life = life_of(browser, process_at(self, browser, self->list.cursor));

		chart_show(browser, (struct slice){ life.from, life.until, task });
	} else {
		return false;
	}
	return true;
}

static bool matches(struct view *view, struct browser *browser, size_t item)
{
	return browser_matches(
		browser, cmdline_of(browser, process_at((struct waterfall *)view, browser, item)));
}

static void release(struct view *view)
{
	vec_free(&((struct waterfall *)view)->nodes);
}

static const struct view_class waterfall_view = {
	.title = "Processes",
	.hints = HINTS({ "s", "busiest first" }, { "Enter", "its functions" }, { "T", "threads" },
		       { "/", "search" }, { "5", "its chart" }),
	.size = sizeof(struct waterfall),
	.update = update,
	.draw = draw,
	.act = act,
	.matches = matches,
	.free = release,
};

void waterfall_toggle(struct browser *browser)
{
	bool is_open = browser_view(browser)->class == &waterfall_view;

	if (browser->live || browser->diff) {
		browser_say(browser, "The tree of processes is in 'mprof report'.");
		return;
	}
	browser_choose_tab(browser, ACTION_TIMELINE - ACTION_FUNCTIONS);
	if (!is_open)
		browser_open(browser, view_new(&waterfall_view));
}
