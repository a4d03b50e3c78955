/*
 * The flame graph, with its root at the top. Each call that is wide enough to see is a box. The
 * call that is zoomed to fills the width, under its callers.
 */
#include "ui/tui/boxes.h"
#include "ui/tui/states.h"

#include <math.h>

struct flame {
	struct view view;
	u32 zoom, cursor; /* calls */
	u64_vec zoom_path, cursor_path;
	struct boxes boxes;
	bool by_name;
	char *searched; /* what `matches` is for */
	struct matches matches;
};

static void add_boxes(struct flame *self, const struct graph *graph, u32 call, int depth, double x,
		      double scale)
{
	double width = scale * (double)call_total(graph, call).period;
	int left = (int)lround(x), right = (int)lround(x + width);
	AUTO_VEC u32_vec children = { 0 };

	if (right == left)
		return;
	vec_push(&self->boxes.all, (struct box){ call, depth, left, right - left });
	call_children(graph, call, (u64)ceil(0.5 / scale), self->by_name, &children);
	vec_foreach(child, &children) {
		add_boxes(self, graph, *child, depth + 1, x, scale);
		x += scale * (double)call_total(graph, *child).period;
	}
}

static const struct box *box_of(const struct flame *self, u32 call)
{
	vec_foreach(box, &self->boxes.all)
		if (box->call == call)
			return box;
	return NULL;
}

/* Also moves a cursor that is too narrow to see to its nearest caller that is not. */
static const struct box *lay_out(struct flame *self, const struct graph *graph)
{
	const struct call *calls = graph->calls.items;
	int depth = 0;

	self->boxes.all.len = 0;
	for (u32 call = self->zoom; call; call = calls[call].parent)
		depth++;
	for (u32 call = self->zoom, above = depth; call; call = calls[call].parent)
		vec_push(&self->boxes.all,
			 (struct box){ calls[call].parent, (int)--above, 0, screen_width() });
	add_boxes(self, graph, self->zoom, depth, 0,
		  screen_width() / (double)MAX(call_total(graph, self->zoom).period, 1));
	while (self->cursor && !box_of(self, self->cursor))
		self->cursor = calls[self->cursor].parent;
	return box_of(self, self->cursor);
}

static void update(struct view *view, struct browser *browser)
{
	struct flame *self = (struct flame *)view;

	self->boxes.y = BODY_TOP;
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

/* Each state colours its share of the box. */
static void draw_box_of_states(const struct flame *self, struct browser *browser,
			       const struct box *box)
{
	struct state_times times = call_total_states(browser->graph, box->call);
	enum style first = STYLE_BOX_STATE + box->call % BOX_SHADES;
	int y = self->boxes.y + box->depth - self->boxes.top, start = 0;

	box_draw(&self->boxes, browser, box, first + state_times_main(times) * BOX_SHADES, false);
	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		int end = state_cells_end(times, state, box->width);

		screen_restyle(y, box->x + start, end - start, first + state * BOX_SHADES);
		start = end;
	}
}

static void draw_box(const struct flame *self, struct browser *browser, const struct box *box)
{
	enum style style = box_style(browser, box->call);

	if (box->call == self->cursor || style == STYLE_MATCH)
		box_draw(&self->boxes, browser, box, style, box->call == self->cursor);
	else if (box->call < self->zoom)
		box_draw(&self->boxes, browser, box, STYLE_BOX_NEUTRAL, false);
	else if (boxes_show_states(browser))
		draw_box_of_states(self, browser, box);
	else
		box_draw(&self->boxes, browser, box, style, false);
}

static void draw_detail(const struct flame *self, struct browser *browser)
{
	const struct graph *graph = browser->graph;
	struct weight total = call_total(graph, self->cursor);
	struct pen pen = pen_at(body_end() - 2);

	pen_printf(&pen, STYLE_BOLD, " %.2f%%", graph_percent(graph, total));
	pen_printf(&pen, STYLE_PLAIN, " (%.2f%% self)",
		   graph_percent(graph, call_self(graph, self->cursor)));
	if (browser->diff)
		pen_change(&pen, browser->diff, diff_old_total(browser->diff, self->cursor).period,
			   total.period, call_heat(browser, self->cursor));
	pen_put(&pen, STYLE_PLAIN, "  ");
	pen_call(&pen, browser, self->cursor);
}

static void draw(struct view *view, struct browser *browser)
{
	struct flame *self = (struct flame *)view;
	const struct box *current = lay_out(self, browser->graph);

	if (!current) {
		draw_nothing(browser);
		return;
	}
	boxes_scroll_to(&self->boxes, current->depth);
	vec_foreach(box, &self->boxes.all)
		if (boxes_show_depth(&self->boxes, box->depth))
			draw_box(self, browser, box);
	draw_detail(self, browser);

	struct pen legend = boxes_draw_legend(&self->boxes, browser);

	if (graph_has_states(browser->graph) && !browser->diff)
		pen_states(&legend, browser, call_total_states(browser->graph, self->cursor));
	if (browser->search.len)
		pen_printf(&legend, STYLE_MATCH, " matches: %.2f%% ",
			   graph_percent(browser->graph, search(self, browser)->weight));
	call_path(browser->graph, self->zoom, &self->zoom_path);
	call_path(browser->graph, self->cursor, &self->cursor_path);
}

/* Moves the cursor down the widest callees, or up to callers if `rows` is negative. */
static void climb(struct flame *self, const struct graph *graph, int rows)
{
	for (; rows < 0 && self->cursor; rows++)
		self->cursor = graph->calls.items[self->cursor].parent;
	for (const struct box *widest = self->boxes.all.items; rows > 0 && widest; rows--) {
		widest = NULL;
		vec_foreach(box, &self->boxes.all)
			if (box->call && graph->calls.items[box->call].parent == self->cursor &&
			    (!widest || box->width > widest->width))
				widest = box;
		if (widest)
			self->cursor = widest->call;
	}
}

/* False if there is no box to go to. */
static bool move_to(struct flame *self, const struct box *box)
{
	if (box)
		self->cursor = box->call;
	return box;
}

static void zoom_to(struct flame *self, const struct graph *graph, u32 call)
{
	self->zoom = call;

	const struct box *box = lay_out(self, graph) ? box_of(self, call) : NULL;

	self->boxes.top = box ? box->depth - 2 : 0;
}

static void click(struct flame *self, const struct graph *graph, struct input input)
{
	const struct box *box = boxes_clicked(&self->boxes, input);

	if (box && box->call == self->cursor)
		zoom_to(self, graph, box->call);
	else
		move_to(self, box);
}

static bool act(struct view *view, struct browser *browser, struct input input)
{
	struct flame *self = (struct flame *)view;
	const struct graph *graph = browser->graph;
	const struct box *current = lay_out(self, graph);
	int rows = boxes_climb(&self->boxes, input.action);

	if (rows) {
		climb(self, graph, rows);
	} else if (current && (input.action == ACTION_LEFT || input.action == ACTION_RIGHT)) {
		move_to(self,
			boxes_beside(&self->boxes, current, input.action == ACTION_LEFT ? -1 : 1));
	} else if (input.action == ACTION_ENTER) {
		zoom_to(self, graph, self->cursor);
	} else if (input.action == ACTION_BACK && self->zoom) {
		zoom_to(self, graph, 0);
		self->boxes.top = 0;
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
	const struct box *from = lay_out(self, browser->graph);

	/* Matches that are too narrow to see are zoomed to, but not in the midst of typing. */
	if (!move_to(self, boxes_find(&self->boxes, browser, from, step)) && heaviest && step) {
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
	vec_free(&self->boxes.all);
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
