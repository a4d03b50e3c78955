/* The callers view: one function, with its callers in one pane and its callees in another. */
#include "ui/tui/states.h"

enum {
	FIXED_ROWS = 4 /* the function, the titles over it, and a heading for each pane */
};

struct neighbours {
	struct view view;
	u64 identity;
	u32 row;
	struct columns columns;
	/* By direction: */
	portion_vec found[2];
	struct scroller panes[2];
};

static const struct view_class neighbours_view;

struct view *neighbours_view_new(const struct browser *browser, u32 row)
{
	struct neighbours *self = view_new(&neighbours_view);

	self->identity = row_identity(browser->graph, row);
	return &self->view;
}

static enum direction active_side(const struct neighbours *self)
{
	return self->view.list - self->panes;
}

static void update(struct view *view, struct browser *browser)
{
	struct neighbours *self = (struct neighbours *)view;

	self->row = row_with_identity(browser->graph, self->identity);
	self->columns = columns_of(browser->graph);
	row_neighbours(browser->graph, self->row, self->found);
	for (size_t side = 0; side < 2; side++) {
		self->panes[side].count = self->found[side].len;
		scroller_place(&self->panes[side], 0, 0);
	}
	if (!view->list)
		view->list = &self->panes[TOWARDS_CALLERS];
	if (!view->list->count)
		view->list = &self->panes[!active_side(self)];
}

static void draw_pane(struct neighbours *self, struct browser *browser, enum direction side, int y,
		      int end)
{
	const struct graph *graph = browser->graph;
	struct scroller *pane = &self->panes[side];
	u64 whole = graph->rows.items[self->row].total.period;
	struct pen pen = pen_at(y);

	pen_printf(&pen, STYLE_HEADING, " %s (%zu)",
		   side == TOWARDS_CALLERS ? "Callers" : "Callees", pane->count);
	pen_put(&pen, STYLE_DIM, " share of this function, and of all");
	pen_rule(&pen);
	scroller_place(pane, y + 1, end);
	scroller_foreach(i, pane) {
		const struct portion *neighbour = &self->found[side].items[i];

		pen = scroller_pen(pane, i);
		pen.selected &= pane == self->view.list;
		pen_percent(&pen, percent(neighbour->weight.period, whole));
		pen_printf(&pen, STYLE_DIM, "%*.2f%%", PERCENT_WIDTH - 1,
			   graph_percent(graph, neighbour->weight));
		pen_gauge(&pen, browser, neighbour->weight.period, whole, neighbour->states);
		pen_row(&pen, browser, graph, &self->columns, neighbour->index);
	}
}

static void draw(struct view *view, struct browser *browser)
{
	struct neighbours *self = (struct neighbours *)view;
	const struct graph *graph = browser->graph;
	const struct row *row = &graph->rows.items[self->row];
	int room = body_end() - BODY_TOP - FIXED_ROWS - 2, top = BODY_TOP + 3;
	int callers = MIN((int)self->found[TOWARDS_CALLERS].len,
			  MAX(room / 2, room - (int)self->found[TOWARDS_CALLEES].len));
	struct pen pen = pen_at(BODY_TOP);

	if (!self->row || !weight_exists(row->total)) {
		draw_nothing(browser);
		return;
	}
	pen_put(&pen, STYLE_HEADING, "    Self   Total");
	pen_gauge_title(&pen, browser);
	pen_row(&pen, browser, graph, &self->columns, 0);
	pen = pen_at(BODY_TOP + 1);
	pen_percent(&pen, graph_percent(graph, row->self));
	pen_total(&pen, graph_percent(graph, row->total));
	if (graph_has_states(graph))
		pen_gauge(&pen, browser, row->total.period, row->total.period, row->total_states);
	else
		pen_repeat(&pen, STYLE_PLAIN, " ", gauge_width(browser));
	pen_row(&pen, browser, graph, &self->columns, self->row);
	draw_pane(self, browser, TOWARDS_CALLERS, top, top + 1 + callers);
	draw_pane(self, browser, TOWARDS_CALLEES, top + 2 + MAX(callers, 0), body_end());
}

static bool act(struct view *view, struct browser *browser, struct input input)
{
	struct neighbours *self = (struct neighbours *)view;
	enum direction side = active_side(self);
	struct scroller *pane = view->list, *other = &self->panes[!side];
	bool changes_pane;

	switch (input.action) {
	case ACTION_NEXT:
	case ACTION_PREVIOUS:
	case ACTION_LEFT:
	case ACTION_RIGHT:
		changes_pane = true;
		break;
	case ACTION_DOWN:
		changes_pane = side == TOWARDS_CALLERS && pane->cursor + 1 >= pane->count;
		break;
	case ACTION_UP:
		changes_pane = side == TOWARDS_CALLEES && !pane->cursor;
		break;
	case ACTION_PRESS:
	case ACTION_WHEEL_UP:
	case ACTION_WHEEL_DOWN:
		changes_pane = scroller_item_at(other, input.y) < other->count &&
			       scroller_act(other, input);
		break;
	default:
		return false;
	}
	if (changes_pane && other->count)
		view->list = other;
	return changes_pane;
}

static struct cursor_target target(struct view *view, struct browser *browser)
{
	const struct neighbours *self = (struct neighbours *)view;

	return target_of_row(
		browser->graph,
		view->list->count ? self->found[active_side(self)].items[view->list->cursor].index
				  : self->row);
}

static bool matches(struct view *view, struct browser *browser, size_t item)
{
	const struct neighbours *self = (struct neighbours *)view;

	return row_matches(browser, browser->graph,
			   self->found[active_side(self)].items[item].index);
}

static bool find(struct view *view, struct browser *browser, int step)
{
	struct neighbours *self = (struct neighbours *)view;
	enum direction other = !active_side(self);

	for (size_t i = 0; i < self->found[other].len; i++) {
		if (row_matches(browser, browser->graph, self->found[other].items[i].index)) {
			view->list = &self->panes[other];
			view->list->cursor = i;
			return true;
		}
	}
	return false;
}

static void release(struct view *view)
{
	for (size_t side = 0; side < 2; side++)
		vec_free(&((struct neighbours *)view)->found[side]);
}

static const struct view_class neighbours_view = {
	.title = "Callers",
	.hints = HINTS({ "Enter", "walk" }, { "Tab", "other pane" }, { "Esc", "back" },
		       { "a", "annotate" }, { "f", "focus" }, { "/", "search" }),
	.size = sizeof(struct neighbours),
	.update = update,
	.draw = draw,
	.act = act,
	.target = target,
	.matches = matches,
	.find_heaviest = search_from_top,
	.find = find,
	.free = release,
};
