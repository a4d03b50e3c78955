/* The first tab: the graph's rows as a table, heaviest first. */
#include "ui/tui/states.h"

struct functions {
	struct view view;
	struct scroller list;
	u32_vec rows;
	struct columns columns;
	u64 chosen; /* the identity of the row under the cursor; 0 keeps it at the top */
};

static void update(struct view *view, struct browser *browser)
{
	struct functions *self = (struct functions *)view;
	u32 chosen = self->chosen ? row_with_identity(browser->graph, self->chosen) : 0;

	vec_free(&self->rows);
	self->rows = table_rows(browser->graph, &browser->options.table);
	self->columns = columns_of(browser->graph);
	self->list.count = self->rows.len;
	self->list.cursor = 0;
	vec_foreach(row, &self->rows)
		if (*row == chosen)
			self->list.cursor = row - self->rows.items;
	if (self->list.cursor < (size_t)self->list.height)
		self->list.top = 0;
	view->list = &self->list;
}

static void draw_titles(struct functions *self, struct browser *browser)
{
	bool by_self = browser->options.table.order == ORDER_BY_SELF;
	const char *mark = glyph("▾", "v");
	struct pen pen = pen_at(BODY_TOP);

	pen_printf(&pen, STYLE_HEADING, "   %sSelf  %sTotal%s", by_self ? mark : " ",
		   by_self ? " " : mark, browser->options.show_samples ? "   Samples" : "");
	pen_gauge_title(&pen, browser);
	pen_row(&pen, browser, browser->graph, &self->columns, 0);
}

static void draw(struct view *view, struct browser *browser)
{
	struct functions *self = (struct functions *)view;
	const struct graph *graph = browser->graph;
	enum row_order order = browser->options.table.order;

	draw_titles(self, browser);
	scroller_place(&self->list, BODY_TOP + 1, body_end());
	scroller_foreach(i, &self->list) {
		const struct row *row = &graph->rows.items[self->rows.items[i]],
				 *first = &graph->rows.items[self->rows.items[0]];
		struct pen pen = scroller_pen(&self->list, i);

		pen_percent(&pen, graph_percent(graph, row->self));
		pen_total(&pen, graph_percent(graph, row->total));
		if (browser->options.show_samples)
			pen_printf(&pen, STYLE_PLAIN, "%10llu", row->self.samples);
		pen_gauge(&pen, browser, row_weight(row, order).period,
			  row_weight(first, order).period,
			  order == ORDER_BY_SELF ? row->self_states : row->total_states);
		pen_row(&pen, browser, graph, &self->columns, self->rows.items[i]);
	}
	if (!self->rows.len)
		draw_nothing(browser);
	else if (self->list.cursor)
		self->chosen = row_identity(graph, self->rows.items[self->list.cursor]);
	else
		self->chosen = 0;
}

static bool act(struct view *view, struct browser *browser, struct input input)
{
	struct table_options *table = &browser->options.table;

	if (input.action != ACTION_SORT && (input.action != ACTION_PRESS || input.y != BODY_TOP))
		return false;
	table->order = table->order == ORDER_BY_SELF ? ORDER_BY_TOTAL : ORDER_BY_SELF;
	table->only_self = false;
	view->up_to_date = false;
	((struct functions *)view)->chosen = 0;
	return true;
}

static struct cursor_target target(struct view *view, struct browser *browser)
{
	const struct functions *self = (struct functions *)view;

	return target_of_row(browser->graph,
			     self->rows.len ? self->rows.items[self->list.cursor] : 0);
}

static bool matches(struct view *view, struct browser *browser, size_t item)
{
	return row_matches(browser, browser->graph, ((struct functions *)view)->rows.items[item]);
}

static void release(struct view *view)
{
	vec_free(&((struct functions *)view)->rows);
}

const struct view_class functions_view = {
	.title = "Functions",
	.hints = HINTS({ "Enter", "callers" }, { "a", "annotate" }, { "/", "search" },
		       { "s", "sort" }, { "f", "focus" }, { "d", "binary" }, { "t", "thread" },
		       { "i", "inlines" }),
	.size = sizeof(struct functions),
	.update = update,
	.draw = draw,
	.act = act,
	.target = target,
	.matches = matches,
	.find_heaviest = search_from_top,
	.free = release,
};
