/* In a diff, the table of what got slower or faster. */
#include "ui/tui/widgets.h"

#include <math.h>

enum {
	AMOUNT_WIDTH = 11
};

struct changes {
	struct view view;
	struct scroller list;
	struct columns columns;
};

static void update(struct view *view, struct browser *browser)
{
	struct changes *self = (struct changes *)view;

	self->columns = columns_of(browser->graph);
	self->list = (struct scroller){ browser->diff->changes.len };
	view->list = &self->list;
}

static void draw(struct view *view, struct browser *browser)
{
	struct changes *self = (struct changes *)view;
	const struct diff *diff = browser->diff;
	struct pen pen = pen_at(BODY_TOP);

	pen_printf(&pen, STYLE_HEADING, "%*s %*s%*s%*s", PERCENT_WIDTH + 1, "Change", AMOUNT_WIDTH,
		   diff->of_totals ? "Old Total" : "Old", AMOUNT_WIDTH,
		   diff->of_totals ? "New Total" : "New", bar_width() + 2, "");
	pen_row(&pen, browser, browser->graph, &self->columns, 0);
	scroller_place(&self->list, BODY_TOP + 1, body_end());
	scroller_foreach(i, &self->list) {
		const struct change *change = &diff->changes.items[i];
		double heat = change->significant ? change_amount(change) : 0;

		pen = scroller_pen(&self->list, i);
		pen_change(&pen, diff, change->weight[BEFORE].period, change->weight[AFTER].period,
			   heat);
		for (enum side side = BEFORE; side < SIDES; side++)
			pen_printf(
				&pen, STYLE_PLAIN, "%*s", AMOUNT_WIDTH,
				metric_amount(browser_metric(browser), change->weight[side].period)
					.text);
		pen_bar(&pen, change_style(heat), (u64)fabs(change_amount(change)),
			(u64)fabs(change_amount(diff->changes.items)));
		pen_row(&pen, browser, diff->graphs[change_side(change)], &self->columns,
			change->rows[change_side(change)]);
	}
	if (!self->list.count)
		draw_nothing(browser);
}

static struct cursor_target target(struct view *view, struct browser *browser)
{
	const struct scroller *list = view->list;

	return target_of_row(browser->graph,
			     list->count ? browser->diff->changes.items[list->cursor].rows[AFTER]
					 : 0);
}

static bool matches(struct view *view, struct browser *browser, size_t item)
{
	const struct change *change = &browser->diff->changes.items[item];

	return row_matches(browser, browser->diff->graphs[change_side(change)],
			   change->rows[change_side(change)]);
}

void changes_toggle_totals(struct browser *browser)
{
	if (!browser->diff) {
		browser_say(browser,
			    "That is for mprof diff. Here, s orders the functions by Total.");
		return;
	}
	browser->diff->of_totals = !browser->diff->of_totals;
	browser_reweigh(browser);
	browser_choose_tab(browser, 0);
}

const struct view_class changes_view = {
	.title = "Changes",
	.hints = HINTS({ "*", "beyond noise" }, { "C", "Total/Self" }, { "Enter", "callers" },
		       { "a", "annotate" }, { "/", "search" }, { "f", "focus" }, { "d", "binary" },
		       { "t", "thread" }),
	.size = sizeof(struct changes),
	.update = update,
	.draw = draw,
	.target = target,
	.matches = matches,
	.find_heaviest = search_from_top,
};
