/*
 * What keys do in every view: filtering, changing tabs, and going back. The view on top
 * gets each key first.
 */
#include "ui/tui/states.h"

static void close_overlays(struct browser *browser, size_t kept)
{
	while (browser->overlays.len > kept)
		view_free(browser->overlays.items[--browser->overlays.len]);
}

static void go_back(struct browser *browser)
{
	if (browser->earlier_zooms.len && browser->zoom.depth >= browser->overlays.len) {
		browser->zoom = browser->earlier_zooms.items[--browser->earlier_zooms.len];
		if (EXCHANGE(browser->folding.binaries.len, browser->zoom.folded) >
		    browser->zoom.folded)
			browser_regroup(browser);
		else
			browser_reweigh(browser);
	} else if (browser->overlays.len) {
		close_overlays(browser, browser->overlays.len - 1);
	}
}

void browser_choose_tab(struct browser *browser, size_t tab)
{
	close_overlays(browser, 0);
	browser->tab = tab;
	browser->no_match = false;
	browser->zoom.depth = 0;
	vec_foreach(zoom, &browser->earlier_zooms)
		zoom->depth = 0;
}

/* Lifts the filter that the key sets, if it is in force. */
static bool lift_filter(struct browser *browser, enum action action,
			const struct function *function)
{
	struct zoom zoom = browser->zoom;

	if (action == ACTION_BINARY && zoom.dso)
		zoom.dso = NULL;
	else if (action == ACTION_THREAD && zoom_has_thread(&zoom))
		zoom.thread = (struct task){ 0 };
	else if (action == ACTION_FOCUS && zoom_has_focus(&zoom) &&
		 (!function || function_equal(function, &zoom.focus)))
		zoom.focus = (struct function){ 0 };
	else
		return false;
	browser_zoom(browser, zoom);
	return true;
}

static void zoom_to_busiest_thread(struct browser *browser, u32 row)
{
	struct zoom zoom = browser->zoom;
	struct slice slice = { 0 };

	browser_span(browser, &slice.from, &slice.until);
	zoom.thread = browser->profile->tasks.items[timeline_busiest(browser->graph, row, slice)];
	browser_zoom(browser, zoom);
}

static void act_on_target(struct browser *browser, enum action action)
{
	struct view *view = browser_view(browser);
	struct cursor_target target = { 0 };
	const struct function *function = NULL;
	struct zoom zoom = browser->zoom;
	bool needs_row = action == ACTION_CALLERS || action == ACTION_THREAD;

	if (view->class->target)
		target = view->class->target(view, browser);
	if (target.frame)
		function = profile_function(browser->profile, target.frame);
	if (function && !target.row)
		target.row = row_of_function(browser->graph, function);
	if (lift_filter(browser, action, function))
		return;
	if (needs_row ? !target.row : !function) {
		browser_say(browser, "Put the cursor on a function first.");
	} else if (action == ACTION_CALLERS) {
		browser_open(browser, neighbours_view_new(browser, target.row));
	} else if (action == ACTION_THREAD) {
		zoom_to_busiest_thread(browser, target.row);
	} else if (action == ACTION_BINARY) {
		zoom.dso = function->dso;
		browser_zoom(browser, zoom);
	} else if (action == ACTION_FOLD) {
		grouping_fold_binary(browser, function);
	} else if (action == ACTION_FOCUS) {
		zoom.focus = *function;
		browser_zoom(browser, zoom);
	} else if (function->binary) {
		browser_open(browser, annotate_view_new(function));
	} else {
		browser_say(browser, "%s has no code to show.", function->name);
	}
}

static void act(struct browser *browser, struct input input)
{
	struct view *view = browser_view(browser);

	switch (input.action) {
	case ACTION_FUNCTIONS ... ACTION_CHART:
		browser_choose_tab(browser, input.action - ACTION_FUNCTIONS);
		break;
	case ACTION_PROCESSES:
		waterfall_toggle(browser);
		break;
	case ACTION_WAITS:
		waits_show(browser);
		break;
	case ACTION_BACK:
		go_back(browser);
		break;
	case ACTION_SEARCH:
		search_begin(browser);
		break;
	case ACTION_NEXT_MATCH:
	case ACTION_PREVIOUS_MATCH:
		search_step(browser, input.action == ACTION_NEXT_MATCH ? 1 : -1);
		break;
	case ACTION_ENTER:
		if (view->class->target)
			act_on_target(browser, ACTION_CALLERS);
		break;
	case ACTION_CALLERS:
	case ACTION_ANNOTATE:
	case ACTION_BINARY ... ACTION_FOCUS:
		act_on_target(browser, input.action);
		break;
	case ACTION_EVENT:
		events_choose_next(browser);
		break;
	case ACTION_INLINES:
		grouping_toggle_inlines(browser);
		break;
	case ACTION_INTERPRETER:
		grouping_toggle_interpreter(browser);
		break;
	case ACTION_TOTALS:
		changes_toggle_totals(browser);
		break;
	case ACTION_POOLS:
		grouping_toggle_pools(browser);
		break;
	case ACTION_KERNEL_SIDE:
		grouping_toggle_kernel_side(browser);
		break;
	case ACTION_IDLE:
		states_toggle_idle(browser);
		break;
	case ACTION_PAUSE:
		if (browser->live)
			live_profile_toggle_pause(browser->live);
		break;
	case ACTION_REDRAW:
		screen_invalidate();
		break;
	case ACTION_HELP:
		if (view->class == &help_view)
			go_back(browser);
		else
			browser_open(browser, view_new(&help_view));
		break;
	case ACTION_QUIT:
		browser->done = true;
		break;
	default:
		if (view->list)
			scroller_act(view->list, input);
		break;
	}
}

void browser_handle(struct browser *browser, struct input input)
{
	struct view *view = browser_view(browser);

	if (input.action == ACTION_RESIZE || (!input.action && !input.character))
		return;
	browser->message.len = 0;
	browser->lists_events = false;
	if (browser->typing && search_edit(browser, input))
		return;
	if (input.action == ACTION_BACK && browser->search.len) {
		browser->search.len = 0;
		return;
	}
	if (input.action == ACTION_PRESS && !input.y && frame_tab_at(browser, input.x) < TAB_COUNT)
		input.action = ACTION_FUNCTIONS + frame_tab_at(browser, input.x);
	if (view->class->act && view->class->act(view, browser, input))
		return;
	/* A click on what is selected goes in. */
	if (input.action == ACTION_PRESS && view->list && view->list->count &&
	    scroller_item_at(view->list, input.y) == view->list->cursor)
		browser_handle(browser, (struct input){ ACTION_ENTER });
	else
		act(browser, input);
}
