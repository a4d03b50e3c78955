/* The keys that change how the graph is built: which frames fold, and whether pools are merged. */
#include "ui/tui/view.h"

void grouping_start(struct browser *browser)
{
	const struct folding *asked = &browser->profile->options.folding;

	browser->folding = *asked;
	browser->folding.recursion = true;
	browser->folding.binaries = (name_vec){ 0 };
	vec_foreach(binary, &asked->binaries)
		vec_push(&browser->folding.binaries, *binary);
	browser->zoom.folded = asked->binaries.len;
}

bool grouping_starts_at_focus(const struct browser *browser)
{
	const struct filter *filter = browser->profile->options.filter;
	const struct view_class *tab = browser->tabs[browser->tab]->class;

	return (zoom_has_focus(&browser->zoom) || (filter && filter->has_focus)) &&
	       (tab == &tree_view || tab == &flame_view) && !browser->overlays.len;
}

void grouping_toggle_inlines(struct browser *browser)
{
	if (browser->profile->options.no_inline) {
		browser_say(browser, "Inlined functions were left out with --no-inline.");
	} else if (!browser->folding.inlines && !profile_has_inlines(browser->profile)) {
		browser_say(browser, "No sample is in an inlined function that debug data names.");
	} else {
		browser->folding.inlines = !browser->folding.inlines;
		browser_regroup(browser);
	}
}

static bool has_python(const struct profile *profile)
{
	vec_foreach(location, &profile->locations)
		if (location->marks & MARK_PYTHON)
			return true;
	return false;
}

void grouping_toggle_interpreter(struct browser *browser)
{
	if (!has_python(browser->profile)) {
		browser_say(browser, "No stack has a Python frame.");
		return;
	}
	browser->folding.interpreter = !browser->folding.interpreter;
	browser_regroup(browser);
	browser_say(browser, "The interpreter's C functions are %s.",
		    browser->folding.interpreter ? "folded into their callers" : "shown");
}

void grouping_toggle_kernel_side(struct browser *browser)
{
	if (!browser->has_waits) {
		browser_say(browser, "The recording has no waits.");
		return;
	}
	browser->folding.wait_kernel = !browser->folding.wait_kernel;
	browser_regroup(browser);
	browser_say(browser, "The kernel's side of each wait is %s.",
		    browser->folding.wait_kernel ? "folded into the function that waits"
						 : "shown in its stack");
}

void grouping_toggle_pools(struct browser *browser)
{
	struct sort_keys *keys = &browser->options.keys;
	u32 mask = sort_keys_mask(keys) & (BIT(BY_POOL) | BIT(BY_COMM));

	if (mask == BIT(BY_POOL)) {
		sort_keys_replace(keys, BY_POOL, BY_COMM);
	} else if (mask == BIT(BY_COMM)) {
		sort_keys_replace(keys, BY_COMM, BY_POOL);
	} else {
		browser_say(browser, "For that, sort by either pool or comm, with -s.");
		return;
	}
	browser_regroup(browser);
	browser_say(browser, "Threads whose names differ only by a number are %s.",
		    mask == BIT(BY_POOL) ? "apart" : "merged");
}

void grouping_fold_binary(struct browser *browser, const struct function *function)
{
	name_vec *binaries = &browser->folding.binaries;

	if (!function->binary) {
		browser_say(browser, "%s is in no binary.", function->name);
		return;
	}
	vec_foreach(binary, binaries) {
		if (!strcmp(*binary, function->dso)) {
			browser_say(browser, "This frame has no caller to fold into.");
			return;
		}
	}
	browser_push_zoom(browser, browser->zoom);
	vec_push(binaries, function->dso);
	browser->zoom.folded = binaries->len;
	browser_regroup(browser);
}
