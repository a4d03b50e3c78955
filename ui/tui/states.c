#include "ui/tui/states.h"

#include <math.h>

#include "util/profile/wait_log.h"

enum {
	TIME_WIDTH = 11
};

/* The periods of a live profile fade, and so are no times. */
static bool shows_times(const struct browser *browser)
{
	return browser->has_waits && !browser->live && metric_is_time(browser_metric(browser));
}

static const char *state_glyph(enum thread_state state)
{
	static const char *const plain[] = { "=", ".", "~" };

	return screen_has_colours() ? glyph("━", plain[state]) : plain[state];
}

int gauge_width(const struct browser *browser)
{
	return (shows_times(browser) ? TIME_WIDTH : 0) + bar_width() + 2;
}

int state_cells_end(struct state_times times, enum thread_state state, int width)
{
	u64 so_far = 0, all = 0;

	for (enum thread_state each = 0; each < STATE_COUNT; each++) {
		so_far += each <= state ? times.in[each] : 0;
		all += times.in[each];
	}
	return (int)(percent(MIN(so_far, all), all) / 100 * width + 0.5);
}

void pen_gauge(struct pen *pen, const struct browser *browser, u64 period, u64 whole,
	       struct state_times times)
{
	if (shows_times(browser))
		pen_printf(pen, STYLE_PLAIN, "%*s", TIME_WIDTH, text_milliseconds(period).text);
	if (!graph_has_states(browser->graph)) {
		pen_bar(pen, STYLE_BAR, period, whole);
		return;
	}

	/* Even the shortest bar has a cell, to tell its state by. */
	int cells = (int)ceil(percent(MIN(period, whole), whole) / 100 * bar_width());
	int start = pen->x + 1;

	pen_put(pen, STYLE_PLAIN, " ");
	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		pen_repeat(pen, STYLE_RUNNING + state, state_glyph(state),
			   start + state_cells_end(times, state, cells) - pen->x);
	pen_repeat(pen, STYLE_PLAIN, " ", start + bar_width() + 1 - pen->x);
}

void pen_gauge_title(struct pen *pen, const struct browser *browser)
{
	if (shows_times(browser))
		pen_printf(pen, STYLE_HEADING, "%*s", TIME_WIDTH, "Time");
	pen_repeat(pen, STYLE_PLAIN, " ", bar_width() + 2);
}

void pen_states(struct pen *pen, const struct browser *browser, struct state_times times)
{
	u64 all = times.in[STATE_RUNNING] + times.in[STATE_BLOCKED] + times.in[STATE_RUNNABLE];

	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		if (!times.in[state])
			continue;
		pen_printf(pen, STYLE_RUNNING + state, " %s%s ", state_glyph(state),
			   state_name(state));
		if (shows_times(browser))
			pen_put(pen, STYLE_PLAIN, text_milliseconds(times.in[state]).text);
		else
			pen_printf(pen, STYLE_PLAIN, "%.1f%%", percent(times.in[state], all));
	}
}

static void add_idle_threads(struct pen *pen, const struct browser *browser)
{
	size_t count = browser->profile->wait_log->idle_threads;
	AUTO_FREE char *whole = xasprintf("  %zu thread%s never woke: set aside (I shows)", count,
					  count == 1 ? "" : "s");

	if ((int)strlen(whole) <= pen_room(pen))
		pen_put(pen, STYLE_NOTICE, whole);
	else
		pen_printf(pen, STYLE_NOTICE, "  %zu idle aside (I)", count);
}

void states_draw_line(const struct browser *browser)
{
	struct pen pen = pen_at(body_end());

	pen_states(&pen, browser, call_total_states(browser->graph, 0));
	if (browser_hides_idle(browser))
		add_idle_threads(&pen, browser);
	pen_finish(&pen, STYLE_PLAIN);
}

void states_toggle_idle(struct browser *browser)
{
	const struct wait_log *log = browser->profile->wait_log;

	if (!log || !log->idle_threads || browser->diff) {
		browser_say(browser, "No thread is set aside.");
		return;
	}
	browser->options.show_idle = !browser->options.show_idle;
	browser_reweigh(browser);
}
