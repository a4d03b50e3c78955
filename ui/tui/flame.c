/*
 * The flame graph, with its root at the top. Each call that is wide enough to see is a box. The
 * call that is zoomed to fills the width, under its callers.
 */
#include "ui/tui/widgets.h"

#include <math.h>

enum {
	DETAIL_ROWS = 2,
	WHEEL_ROWS = 3
};

struct box {
	u32 call;
	int depth, x, width;
};

struct flame {
	struct view view;
	u32 zoom, cursor; /* calls */
	u64_vec zoom_path, cursor_path;
	VEC(struct box) boxes; /* left to right at each depth */
	int top;               /* the first depth on the screen */
	bool by_name;
	char *searched; /* what `matches` is for */
	struct matches matches;
};

static int graph_rows(void)
{
	return MAX(body_end() - DETAIL_ROWS - BODY_TOP, 1);
}

static void add_boxes(struct flame *self, const struct graph *graph, u32 call, int depth, double x,
		      double scale)
{
	const struct call *calls = graph->calls.items;
	double width = scale * (double)calls[call].total.period;
	int left = (int)lround(x), right = (int)lround(x + width);
	AUTO_VEC u32_vec children = { 0 };

	if (right == left)
		return;
	vec_push(&self->boxes, (struct box){ call, depth, left, right - left });
	call_children(graph, call, (u64)ceil(0.5 / scale), self->by_name, &children);
	vec_foreach(child, &children) {
		add_boxes(self, graph, *child, depth + 1, x, scale);
		x += scale * (double)calls[*child].total.period;
	}
}

static const struct box *box_of(const struct flame *self, u32 call)
{
	vec_foreach(box, &self->boxes)
		if (box->call == call)
			return box;
	return NULL;
}

/* Also moves a cursor that is too narrow to see to its nearest caller that is not. */
static const struct box *lay_out(struct flame *self, const struct graph *graph)
{
	const struct call *calls = graph->calls.items;
	int depth = 0;

	self->boxes.len = 0;
	for (u32 call = self->zoom; call; call = calls[call].parent)
		depth++;
	for (u32 call = self->zoom, above = depth; call; call = calls[call].parent)
		vec_push(&self->boxes,
			 (struct box){ calls[call].parent, (int)--above, 0, screen_width() });
	add_boxes(self, graph, self->zoom, depth, 0,
		  screen_width() / (double)MAX(calls[self->zoom].total.period, 1));
	while (self->cursor && !box_of(self, self->cursor))
		self->cursor = calls[self->cursor].parent;
	return box_of(self, self->cursor);
}

static void update(struct view *view, struct browser *browser)
{
	struct flame *self = (struct flame *)view;

	self->zoom = call_at_path(browser->graph, &self->zoom_path);
	self->cursor = call_at_path(browser->graph, &self->cursor_path);
	free(TAKE(self->searched));
}

static const struct matches *search(struct flame *self, const struct browser *browser)
{
	if (!self->searched || strcmp(self->searched, browser->search.items)) {
		free(self->searched);
		self->searched = xstrdup(browser->search.items);
		self->matches = graph_search(browser->graph, self->searched);
	}
	return &self->matches;
}

static bool is_match(const struct browser *browser, u32 call)
{
	u32 frame = browser->graph->calls.items[call].frame;

	return frame && browser_matches(browser, profile_function(browser->profile, frame)->name);
}

static double heat_of(const struct browser *browser, u32 call)
{
	return diff_heat(browser->diff, diff_old_call(browser->diff, call)->total,
			 browser->graph->calls.items[call].total);
}

static enum style box_style(const struct browser *browser, u32 call, const char *text)
{
	u32 frame = browser->graph->calls.items[call].frame;
	double heat = browser->diff ? heat_of(browser, call) : 0;

	if (is_match(browser, call))
		return STYLE_MATCH;
	if (heat)
		return (heat > 0 ? STYLE_BOX_WORSE : STYLE_BOX_BETTER) +
		       MIN((int)(fabs(heat) * BOX_SHADES), BOX_SHADES - 1);
	if (!frame || browser->diff)
		return STYLE_BOX_NEUTRAL;
	return STYLE_BOX + code_kind_of(browser->profile, frame) * BOX_SHADES +
	       hash_text(text, 0) % BOX_SHADES;
}

/* Without colours, a box's left edge tells what kind it is. */
static const char *edge_of(enum style style)
{
	static const char *const edges[] = { "|", "#", "*", "~", "|" };

	if (screen_has_colours())
		return glyph("▏", "|");
	if (style >= STYLE_BOX_BETTER)
		return "-";
	if (style >= STYLE_BOX_WORSE)
		return "+";
	return style >= STYLE_BOX ? edges[(style - STYLE_BOX) / BOX_SHADES] : "|";
}

static void draw_box(const struct flame *self, struct browser *browser, const struct box *box)
{
	const struct graph *graph = browser->graph;
	const char *text = call_text(graph, &graph->calls.items[box->call], &browser->scratch);
	enum style style = box_style(browser, box->call, text);
	struct pen pen = { BODY_TOP + box->depth - self->top, box->x, box->x + box->width };

	if (box->call == self->cursor)
		style = STYLE_TABS;
	else if (box->call < self->zoom && style != STYLE_MATCH)
		style = STYLE_BOX_NEUTRAL;
	pen_put(&pen, style, box->call == self->cursor ? glyph("▶", ">") : edge_of(style));
	if (pen_room(&pen) > 3)
		pen_name(&pen, style, text, pen_room(&pen));
	pen_repeat(&pen, style, screen_has_colours() ? " " : "_", pen_room(&pen));
}

static void add_legend(struct pen *pen, enum style style, const char *meaning)
{
	pen_printf(pen, style, "%s%s ", edge_of(style), meaning);
	pen_put(pen, STYLE_PLAIN, " ");
}

static void draw_legend(struct flame *self, struct browser *browser)
{
	static const char *const kinds[] = { "user", "kernel", "JIT", "inlined" };
	struct pen pen = pen_at(body_end() - 1);

	pen_put(&pen, STYLE_PLAIN, " ");
	if (browser->diff) {
		add_legend(&pen, STYLE_BOX_WORSE + 1, "slower");
		add_legend(&pen, STYLE_BOX_BETTER + 1, "faster");
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			add_legend(&pen, STYLE_BOX + i * BOX_SHADES, kinds[i]);
	}
	if (browser->search.len)
		pen_printf(&pen, STYLE_MATCH, " matches: %.2f%% ",
			   graph_percent(browser->graph, search(self, browser)->weight));
}

static void draw_detail(const struct flame *self, struct browser *browser)
{
	const struct graph *graph = browser->graph;
	const struct call *call = &graph->calls.items[self->cursor];
	struct pen pen = pen_at(body_end() - 2);

	pen_printf(&pen, STYLE_BOLD, " %.2f%%", graph_percent(graph, call->total));
	pen_printf(&pen, STYLE_PLAIN, " (%.2f%% self)", graph_percent(graph, call->self));
	if (browser->diff)
		pen_change(&pen, browser->diff,
			   diff_old_call(browser->diff, self->cursor)->total.period,
			   call->total.period, heat_of(browser, self->cursor));
	pen_put(&pen, STYLE_PLAIN, "  ");
	pen_name(&pen, STYLE_BOLD, call_text(graph, call, &browser->scratch), pen_room(&pen));
	if (call->frame)
		pen_printf(&pen, STYLE_DIM, "  %s",
			   profile_function(browser->profile, call->frame)->dso);
}

static void draw(struct view *view, struct browser *browser)
{
	struct flame *self = (struct flame *)view;
	const struct box *current = lay_out(self, browser->graph);
	int rows = graph_rows(), deepest = 0;

	if (!current) {
		draw_nothing(browser);
		return;
	}
	vec_foreach(box, &self->boxes)
		deepest = MAX(deepest, box->depth);
	/* Some of the cursor's callees stay in sight. */
	self->top = MAX(MIN(self->top, current->depth), current->depth + rows / 3 + 1 - rows);
	self->top = MAX(MIN(self->top, deepest + 1 - rows), 0);
	vec_foreach(box, &self->boxes)
		if (box->depth >= self->top && box->depth < self->top + rows)
			draw_box(self, browser, box);
	draw_detail(self, browser);
	draw_legend(self, browser);
	if (deepest >= self->top + rows && screen_width() >= 70)
		pen_printf(&(struct pen){ body_end() - 1, screen_width() - 15, screen_width() },
			   STYLE_DIM, "%4d more rows", deepest + 1 - self->top - rows);
	call_path(browser->graph, self->zoom, &self->zoom_path);
	call_path(browser->graph, self->cursor, &self->cursor_path);
}

/* Moves the cursor down the widest callees, or up to callers if `rows` is negative. */
static void climb(struct flame *self, const struct graph *graph, int rows)
{
	for (; rows < 0 && self->cursor; rows++)
		self->cursor = graph->calls.items[self->cursor].parent;
	for (const struct box *widest = self->boxes.items; rows > 0 && widest; rows--) {
		widest = NULL;
		vec_foreach(box, &self->boxes)
			if (box->call && graph->calls.items[box->call].parent == self->cursor &&
			    (!widest || box->width > widest->width))
				widest = box;
		if (widest)
			self->cursor = widest->call;
	}
}

/* Moves the cursor to the next box on its row, or with `to_match` to the next that matches. */
static bool step_to(struct flame *self, const struct browser *browser, int step, bool to_match)
{
	const struct box *from = lay_out(self, browser->graph);
	s64 count = (s64)self->boxes.len;

	for (s64 i = 0; from && i < count; i++) {
		s64 at = from - self->boxes.items + (step ? (i + 1) * step : i);
		const struct box *box = &self->boxes.items[(at + count) % count];

		if (to_match ? is_match(browser, box->call)
			     : at >= 0 && at < count && box->depth == from->depth) {
			self->cursor = box->call;
			return true;
		}
	}
	return false;
}

static void zoom_to(struct flame *self, const struct graph *graph, u32 call)
{
	self->zoom = call;

	const struct box *box = lay_out(self, graph) ? box_of(self, call) : NULL;

	self->top = box ? box->depth - 2 : 0;
}

static void click(struct flame *self, const struct graph *graph, struct input input)
{
	vec_foreach(box, &self->boxes) {
		if (input.y >= BODY_TOP && input.y < BODY_TOP + graph_rows() &&
		    box->depth == input.y - BODY_TOP + self->top && input.x >= box->x &&
		    input.x < box->x + box->width) {
			if (self->cursor == box->call)
				zoom_to(self, graph, box->call);
			else
				self->cursor = box->call;
			return;
		}
	}
}

static bool act(struct view *view, struct browser *browser, struct input input)
{
	const int climbs[ACTION_COUNT] = { [ACTION_UP] = -1,
					   [ACTION_DOWN] = 1,
					   [ACTION_PAGE_UP] = -graph_rows(),
					   [ACTION_PAGE_DOWN] = graph_rows(),
					   [ACTION_HOME] = -INT32_MAX,
					   [ACTION_END] = INT32_MAX,
					   [ACTION_WHEEL_UP] = -WHEEL_ROWS,
					   [ACTION_WHEEL_DOWN] = WHEEL_ROWS };
	struct flame *self = (struct flame *)view;
	const struct graph *graph = browser->graph;

	lay_out(self, graph);
	if (climbs[input.action]) {
		climb(self, graph, climbs[input.action]);
		if (input.action == ACTION_WHEEL_UP || input.action == ACTION_WHEEL_DOWN)
			self->top += climbs[input.action];
	} else if (input.action == ACTION_LEFT || input.action == ACTION_RIGHT) {
		step_to(self, browser, input.action == ACTION_LEFT ? -1 : 1, false);
	} else if (input.action == ACTION_ENTER) {
		zoom_to(self, graph, self->cursor);
	} else if (input.action == ACTION_BACK && self->zoom) {
		zoom_to(self, graph, 0);
		self->top = 0;
	} else if (input.action == ACTION_PRESS) {
		click(self, graph, input);
	} else if (input.action == ACTION_SORT) {
		self->by_name = !self->by_name;
		browser_say(browser, "Callees are in order of %s.",
			    self->by_name ? "name" : "weight");
	} else {
		return false;
	}
	return true;
}

static struct cursor_target target(struct view *view, struct browser *browser)
{
	return target_of_call(browser->graph, ((struct flame *)view)->cursor);
}

static bool find(struct view *view, struct browser *browser, int step)
{
	struct flame *self = (struct flame *)view;
	u32 heaviest = search(self, browser)->heaviest;

	/* Matches that are too narrow to see are zoomed to, but not in the midst of typing. */
	if (!step_to(self, browser, step, true) && heaviest && step) {
		self->cursor = heaviest;
		zoom_to(self, browser->graph, heaviest);
	}
	return heaviest;
}

static bool find_heaviest(struct view *view, struct browser *browser)
{
	struct flame *self = (struct flame *)view;
	u32 heaviest = search(self, browser)->heaviest;

	if (!heaviest || !lay_out(self, browser->graph) || !box_of(self, heaviest))
		return false;
	self->cursor = heaviest;
	return true;
}

static void release(struct view *view)
{
	struct flame *self = (struct flame *)view;

	vec_free(&self->zoom_path);
	vec_free(&self->cursor_path);
	vec_free(&self->boxes);
	free(self->searched);
}

const struct view_class flame_view = {
	.title = "Flame graph",
	.hints = HINTS({ "Enter", "zoom" }, { "Esc", "zoom out" }, { "/", "search" },
		       { "a", "annotate" }, { "f", "focus" }, { "c", "callers" }, { "s", "order" }),
	.size = sizeof(struct flame),
	.update = update,
	.draw = draw,
	.act = act,
	.target = target,
	.find_heaviest = find_heaviest,
	.find = find,
	.free = release,
};
