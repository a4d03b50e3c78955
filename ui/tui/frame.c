/* The lines around a view: the tabs and the status above it, and hints or a message below. */
#include "ui/tui/states.h"
#include "ui/tui/strips.h"

enum {
	LAST_HINTS_WIDTH = 16 /* kept at the right, for help and quit */
};

/* A narrow screen has room only for the title of the current tab. */
static bool all_titles_fit(const struct browser *browser)
{
	size_t width = 0;

	for (size_t tab = 0; tab < TAB_COUNT; tab++)
		width += strlen(" 1  ") + strlen(browser->tabs[tab]->class->title);
	return (int)width <= screen_width();
}

static void add_tab(struct pen *pen, const struct browser *browser, size_t tab)
{
	bool current = tab == browser->tab;

	pen_printf(pen, current ? STYLE_CURRENT_TAB : STYLE_TABS, " %zu %s ", tab + 1,
		   current || all_titles_fit(browser) ? browser->tabs[tab]->class->title : "");
}

size_t frame_tab_at(const struct browser *browser, int x)
{
	struct pen pen = pen_at(-1); /* off the screen, so it only measures */

	for (size_t tab = 0; tab < TAB_COUNT; tab++) {
		add_tab(&pen, browser, tab);
		if (x < pen.x)
			return tab;
	}
	return TAB_COUNT;
}

static void draw_tabs(struct browser *browser)
{
	static const char *const states[] = { "live", "PAUSED", "ended" };
	AUTO_VEC struct buffer title = { 0 };
	struct pen pen = pen_at(0);

	for (size_t tab = 0; tab < TAB_COUNT; tab++)
		add_tab(&pen, browser, tab);
	if (browser->live)
		buffer_printf(&title, "%s: ", states[live_profile_state(browser->live)]);
	text_add_safe(&title, browser->options.title);
	pen_repeat(&pen, STYLE_TABS, " ",
		   MAX(pen_room(&pen) - (int)text_width(buffer_text(&title)) - 1, 1));
	pen_put(&pen, STYLE_TABS, buffer_text(&title));
	pen_finish(&pen, STYLE_TABS);
}

static void add_filters(struct pen *pen, const struct browser *browser)
{
	const struct zoom *zoom = &browser->zoom;
	const struct filter *filter = browser->profile->options.filter;

	if (filter && filter_narrows(filter))
		pen_put(pen, STYLE_NOTICE, "  [options]");
	if (zoom_has_thread(zoom) && browser->diff)
		pen_printf(pen, STYLE_NOTICE, "  [%s]", zoom->thread.comm);
	else if (zoom_has_thread(zoom))
		pen_printf(pen, STYLE_NOTICE, "  [%s %d]", zoom->thread.comm, zoom->thread.tid);
	if (zoom_has_time(zoom)) {
		pen_put(pen, STYLE_NOTICE, "  [");
		pen_slice(pen, STYLE_NOTICE, browser, (struct slice){ zoom->from, zoom->until });
		pen_put(pen, STYLE_NOTICE, "]");
	}
	if (zoom->dso)
		pen_printf(pen, STYLE_NOTICE, "  [in %s]", zoom->dso);
	if (browser->folding.inlines)
		pen_put(pen, STYLE_NOTICE, "  [no inlines]");
	vec_foreach(binary, &browser->folding.binaries)
		pen_printf(pen, STYLE_NOTICE, "  [fold %s]", *binary);
	if (zoom_has_focus(zoom)) {
		pen_put(pen, STYLE_NOTICE, "  [focus ");
		pen_name(pen, STYLE_NOTICE, zoom->focus.name, pen_room(pen) - 1);
		pen_put(pen, STYLE_NOTICE, "]");
	}
}

static void draw_status(const struct browser *browser)
{
	const struct metric *metric = browser_metric(browser);
	struct weight total = browser->graph->weights.total;
	struct pen pen = pen_at(1);

	pen_printf(&pen, STYLE_BOLD, " %s", metric->name);
	if (browser->metrics.len > 1)
		pen_printf(&pen, STYLE_DIM, " (%zu/%zu)", browser->metric + 1,
			   browser->metrics.len);
	pen_printf(&pen, STYLE_PLAIN, "  %s sample%s", text_count(total.samples).text,
		   total.samples == 1 ? "" : "s");
	if (browser->diff) {
		const struct change *whole = &browser->diff->whole;

		pen_put(&pen, STYLE_PLAIN, "  ");
		pen_put(&pen, STYLE_PLAIN,
			metric_amount(metric, whole->weight[BEFORE].period).text);
		pen_put(&pen, STYLE_PLAIN, glyph(" → ", " -> "));
		pen_put(&pen, STYLE_PLAIN, metric_amount(metric, total.period).text);
		pen_change(&pen, browser->diff, whole->weight[BEFORE].period, total.period,
			   whole->significant ? change_amount(whole) : 0);
	} else if (!browser->live &&
		   (total.samples == metric->samples || graph_has_states(browser->graph))) {
		pen_put(&pen, STYLE_PLAIN, "  ");
		pen_put(&pen, STYLE_PLAIN, metric_amount(metric, total.period).text);
		pen_put(&pen, STYLE_PLAIN, metric_is_time(metric) ? "" : " events");
	} else if (total.samples != metric->samples) {
		pen_printf(&pen, STYLE_PLAIN, " (%.1f%%)", percent(total.samples, metric->samples));
	}
	if (browser->live && metric->lost)
		pen_printf(&pen, STYLE_NOTICE, "  %s lost", text_count(metric->lost).text);
	add_filters(&pen, browser);
	pen_finish(&pen, STYLE_PLAIN);
}

/* Adds as many whole hints as fit. */
static void add_hints(struct pen *pen, const struct hint *hints)
{
	for (const struct hint *hint = hints; hint->key; hint++) {
		if ((int)(strlen(hint->key) + strlen(hint->meaning)) + 3 > pen_room(pen))
			return;
		pen_printf(pen, STYLE_BOLD, " %s", hint->key);
		pen_printf(pen, STYLE_DIM, " %s ", hint->meaning);
	}
}

static void draw_bottom(struct browser *browser)
{
	const struct view *view = browser_view(browser);
	struct pen pen = pen_at(screen_height() - 1);

	pen_finish(&(struct pen){ pen.y, 0, pen.end }, STYLE_PLAIN);
	if (browser->message.len) {
		pen_printf(&pen, STYLE_NOTICE, " %s", buffer_text(&browser->message));
	} else if (browser->typing || browser->search.len) {
		pen_printf(&pen, STYLE_BOLD, " /%s%s", buffer_text(&browser->search),
			   browser->typing ? "_" : "");
		pen_put(&pen, STYLE_NOTICE, browser->no_match ? "  no match " : " ");
		if (browser->typing)
			add_hints(&pen, HINTS({ "Enter", "keep" }, { "Esc", "cancel" }));
		else
			add_hints(&pen,
				  HINTS({ "n", "next" }, { "N", "previous" }, { "Esc", "clear" }));
	} else {
		pen.end -= LAST_HINTS_WIDTH;
		if (browser->live)
			add_hints(&pen, HINTS({ "p", "pause" }));
		if (events_have_others(browser))
			add_hints(&pen, HINTS({ "e", "event" }));
		add_hints(&pen, view->class->hints);
		pen = (struct pen){ pen.y, MAX(pen.end, 0), screen_width() };
		add_hints(&pen, HINTS({ "?", "help" }, { "q", "quit" }));
	}
}

void frame_draw(struct browser *browser)
{
	if (browser->lists_events)
		events_draw(browser);
	if (browser->has_waits)
		states_draw_line(browser);
	draw_bottom(browser);
	draw_status(browser);
	draw_tabs(browser);
}
