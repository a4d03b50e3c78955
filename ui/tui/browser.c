/* The browser's main loop, and the state that its views share: the graph, and how it is weighed. */
#include "ui/tui/widgets.h"

#include <stdarg.h>

#include "util/base/log.h"
#include "util/base/threads.h"
#include "util/profile/wait_log.h"
#include "util/query/diff_match.h"
#include "util/query/health.h"

enum {
	LIVE_POLL_MILLISECONDS = 100
};

bool browser_is_usable(void)
{
	return screen_is_usable();
}

void *view_new(const struct view_class *class)
{
	struct view *view = xcalloc(1, class->size);

	view->class = class;
	return view;
}

void view_free(struct view *view)
{
	if (view->class->free)
		view->class->free(view);
	free(view);
}

struct view *browser_view(struct browser *browser)
{
	struct view *view =
		browser->overlays.len ? vec_last(&browser->overlays) : browser->tabs[browser->tab];

	if (browser->folding.above_focus != grouping_starts_at_focus(browser))
		browser_regroup(browser);
	if (!view->up_to_date) {
		view->up_to_date = true;
		view->class->update(view, browser);
	}
	return view;
}

void browser_open(struct browser *browser, struct view *overlay)
{
	vec_push(&browser->overlays, overlay);
}

void browser_say(struct browser *browser, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);

	va_end(args);
	browser->message.len = 0;
	buffer_add_text(&browser->message, text);
}

void browser_push_zoom(struct browser *browser, struct zoom zoom)
{
	vec_push(&browser->earlier_zooms, browser->zoom);
	browser->zoom = zoom;
	browser->zoom.depth = browser->overlays.len;
}

void browser_zoom(struct browser *browser, struct zoom zoom)
{
	browser_push_zoom(browser, zoom);
	browser_reweigh(browser);
}

void browser_span(const struct browser *browser, u64 *from, u64 *until)
{
	if (zoom_has_time(&browser->zoom)) {
		*from = browser->zoom.from;
		*until = browser->zoom.until;
	} else if (browser->live) {
		live_profile_span(browser->live, from, until);
	} else {
		*from = browser->profile->span.first;
		*until = browser->profile->span.last + 1;
	}
}

bool browser_hides_idle(const struct browser *browser)
{
	const struct wait_log *log = browser->profile->wait_log;

	return log && log->idle_threads && !browser->options.show_idle && !browser->diff;
}

struct selection browser_selection(const struct browser *browser)
{
	const struct zoom *zoom = &browser->zoom;

	return (struct selection){ .metric = browser_metric(browser),
				   .dso = zoom->dso,
				   .focus = zoom_has_focus(zoom) ? &zoom->focus : NULL,
				   .without_idle = browser_hides_idle(browser),
				   .task = zoom_has_thread(zoom) ? &zoom->thread : NULL,
				   .from = zoom->from,
				   .until = zoom->until };
}

static void build_graph(struct browser *browser, const struct function *focus)
{
	browser->folding.above_focus = grouping_starts_at_focus(browser);
	browser->folding.focus = focus;
	if (browser->diff) {
		diff_group(browser->diff, &browser->options.keys, &browser->folding);
		browser->graph = browser->diff->graphs[AFTER];
	} else {
		graph_drop(&browser->graph);
		browser->graph =
			graph_new(browser->profile, &browser->options.keys, &browser->folding);
	}
}

static void refresh(struct browser *browser, bool regroup)
{
	struct selection selection = browser_selection(browser);

	if (browser->live) {
		live_profile_advance(browser->live, &selection);
		vec_free(&browser->metrics);
		browser->metrics = metrics_of(browser->profile, true);
	}
	if (regroup)
		build_graph(browser, selection.focus);
	selection.metric = browser_metric(browser);
	if (browser->diff)
		diff_weigh(browser->diff, &selection);
	else
		graph_weigh(browser->graph, &selection);
	for (size_t i = 0; i < TAB_COUNT; i++)
		browser->tabs[i]->up_to_date = false;
	vec_foreach(overlay, &browser->overlays)
		(*overlay)->up_to_date = false;
}

void browser_reweigh(struct browser *browser)
{
	/* A graph that starts at the focus has the wrong shape for another focus. */
	refresh(browser,
		browser->live || browser->folding.above_focus || grouping_starts_at_focus(browser));
}

void browser_regroup(struct browser *browser)
{
	refresh(browser, true);
}

/* The first thing that is wrong with the profile, for the bottom line. */
static void mention_health(struct browser *browser)
{
	AUTO(health_free)
	struct health health =
		health_of(browser->profile, browser_metric(browser), &browser->graph->weights);

	if (health.gaps.len)
		browser_say(browser, "%s. Press ? for more.", health.gaps.items[0].summary);
}

static void draw(struct browser *browser)
{
	struct view *view = browser_view(browser);

	messages_take_news(&browser->message);
	screen_erase();
	screen_seek(buffer_text(&browser->search));
	view->class->draw(view, browser);
	frame_draw(browser);
	screen_show();
}

/* Lets samples in while it waits for a key, or for the time to show them. */
static struct input await_live_profile(struct browser *browser)
{
	for (;;) {
		live_profile_release(browser->live);
		struct input input = input_read(LIVE_POLL_MILLISECONDS);

		live_profile_hold(browser->live);
		if (live_profile_interrupted(browser->live))
			return (struct input){ ACTION_QUIT };
		if (input.action || input.character || live_profile_is_due(browser->live))
			return input;
	}
}

static void choose_first_metric(struct browser *browser)
{
	const metric_vec *metrics = &browser->metrics;
	const struct metric *first = browser->options.annotate ? metrics_default(metrics)
							       : metrics_first_to_show(metrics);

	/* A diff starts on the event that its table would show. */
	browser->metric = browser->diff ? 0 : first - metrics->items;
	vec_foreach(metric, metrics)
		browser->has_waits |= metric_has_waits(metric);
	if (browser->has_waits)
		body_give_up_row();
}

static void browse(struct browser *browser)
{
	const struct view_class *table = browser->diff ? &changes_view : &functions_view;
	const struct view_class *const tabs[TAB_COUNT] = {
		table, &tree_view, &flame_view, &timeline_view, &chart_view, &waits_view
	};

	assert_thread(THREAD_MAIN);
	for (size_t i = 0; i < TAB_COUNT; i++)
		browser->tabs[i] = view_new(tabs[i]);
	grouping_start(browser);
	choose_first_metric(browser);
	if (!browser->diff)
		browser_regroup(browser);
	if (browser->options.starts_on_waits)
		waits_show(browser);
	if (browser->options.annotate)
		browser_open(browser, annotate_view_new(browser->options.annotate));
	else
		mention_health(browser);
	screen_open();
	messages_capture();
	while (!browser->done) {
		if (browser->live && live_profile_is_due(browser->live))
			browser_reweigh(browser);
		draw(browser);
		browser_handle(browser,
			       browser->live ? await_live_profile(browser) : input_read(-1));
	}
	log_progress_end();
	screen_close();
	messages_release();

	for (size_t i = 0; i < TAB_COUNT; i++)
		view_free(browser->tabs[i]);
	vec_foreach(overlay, &browser->overlays)
		view_free(*overlay);
	if (!browser->diff)
		graph_free(browser->graph);
	vec_free(&browser->folding.binaries);
	vec_free(&browser->overlays);
	vec_free(&browser->metrics);
	vec_free(&browser->earlier_zooms);
	vec_free(&browser->search);
	vec_free(&browser->message);
	vec_free(&browser->scratch);
}

void browse_profile(struct profile *profile, const struct browser_options *options)
{
	browse(&(struct browser){ *options, profile, .metrics = metrics_of(profile, true) });
}

void browse_live_profile(struct live_profile *live, const struct browser_options *options)
{
	struct profile *profile = live_profile_profile(live);

	browse(&(struct browser){ *options, profile, live, .metrics = metrics_of(profile, true) });
}

void browse_diff(struct diff *diff, const struct browser_options *options)
{
	struct browser browser = { *options, diff->profiles[AFTER], .diff = diff,
				   .graph = diff->graphs[AFTER] };

	browser.options.keys = browser.graph->keys;
	browser.metrics = diff_common_metrics(diff);
	browse(&browser);
}
