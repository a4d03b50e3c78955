/* The `e` key: goes to the next event that has samples, and lists them all until the next key. */
#include "ui/tui/widgets.h"

#include <assert.h>

static bool is_listed(const struct browser *browser, size_t metric)
{
	return browser->metrics.items[metric].samples || metric == browser->metric;
}

bool events_have_others(const struct browser *browser)
{
	for (size_t i = 0; i < browser->metrics.len; i++)
		if (i != browser->metric && is_listed(browser, i))
			return true;
	return false;
}

void events_choose_next(struct browser *browser)
{
	if (!events_have_others(browser)) {
		browser_say(browser, "No other event has samples.");
		return;
	}
	do
		browser->metric = (browser->metric + 1) % browser->metrics.len;
	while (!browser_metric(browser)->samples);
	browser->lists_events = true;
	browser_reweigh(browser);
}

/* It covers the foot of the view. */
void events_draw(const struct browser *browser)
{
	AUTO_VEC u32_vec listed = { 0 };
	struct scroller list = { 0 };

	for (size_t i = 0; i < browser->metrics.len; i++) {
		if (i == browser->metric)
			list.cursor = listed.len;
		if (is_listed(browser, i))
			vec_push(&listed, i);
	}
	assert(listed.items); /* the current one is always there */
	list.count = listed.len;

	size_t empty = browser->metrics.len - listed.len;
	int top = body_end() - (int)MIN(listed.len, (size_t)screen_height() / 3);
	struct pen pen = pen_at(top - 1);

	pen_put(&pen, STYLE_HEADING, "     Samples  Event");
	if (empty)
		pen_printf(&pen, STYLE_DIM, " (%zu more had none)", empty);
	pen_rule(&pen);
	scroller_place(&list, top, body_end());
	scroller_foreach(i, &list) {
		const struct metric *metric = &browser->metrics.items[listed.items[i]];

		pen = scroller_pen(&list, i);
		pen_printf(&pen, STYLE_PLAIN, "%12s  %s", text_count(metric->samples).text,
			   metric->name);
		pen_finish(&pen, STYLE_PLAIN);
	}
}
