/* mprof diff: compares two recordings, row by row. */
#include "ui/stdio/stdio.h"

#include "cmd/shared_options.h"
#include "ui/tui/browser.h"
#include "util/export/json.h"

static struct {
	struct reading reading;
	const char *paths[SIDES];
	size_t paths_given;
	struct sort_keys keys;
	struct annotate_options annotated;
	bool children, stdio, json, may_fail;
	double least_percent, fail_percent;
} request = { .paths = { "perf.data.old", "perf.data" }, .keys = { { BY_SYM }, 1 } };

static void store_fail_over(const struct option_row *row, const char *value)
{
	request.fail_percent = usage_decimal("--fail-over", value, 0, 1e6);
	request.may_fail = true;
}

static bool take_path(void *context, const char *word)
{
	if (request.paths_given == SIDES)
		usage_fail("diff compares two recordings, and '%s' is a third", word);
	request.paths[request.paths_given++] = word;
	return true;
}

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 0, "stdio", NULL, "Print a table, even on a terminal", SET(&request.stdio) },
		{ 0, "json", NULL, "Print JSON", SET(&request.json) },
		{ 's', "sort", "KEYS", "Match rows by these keys of mprof report (default sym)",
		  SORT_KEYS(&request.keys) },
		{ 0, "children", NULL, "Compare Total, not Self", SET(&request.children) },
		{ 0, "fail-over", "PCT",
		  "Exit with 1 if a significant slowdown exceeds PCT of the old total",
		  CALL(store_fail_over) },
		{ 0, "percent-limit", "PCT", "Hide changes below PCT of the old total",
		  DECIMAL(&request.least_percent, 0, 100) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_filters(table, &request.reading);
	options_add_folding(table, &request.reading.profile.folding,
			    &request.reading.filter.strings);
	options_add_annotation(table, &request.annotated);
	table->take_operand = take_path;
}

static bool is_over(const struct diff *diff, const struct change *change, double limit)
{
	return change->significant && diff_percent(diff, change) > limit;
}

static struct error *check_limit(const struct diff *diff, double limit)
{
	AUTO_VEC struct buffer name = { 0 }, scratch = { 0 };
	const struct sort_keys *keys = &diff->graphs[AFTER]->keys;

	vec_foreach(change, &diff->changes) {
		if (!is_over(diff, change, limit))
			continue;
		for (size_t i = 0; i < keys->len; i++)
			buffer_printf(&name, "%s ",
				      row_text(change_graph(diff, change), change_row(diff, change),
					       keys->items[i], &scratch));
		return error_new("%sgrew by %.1f%% of the old total; the limit is %g%%",
				 buffer_text(&name), diff_percent(diff, change), limit);
	}
	if (is_over(diff, &diff->whole, limit))
		return error_new("the total grew by %.1f%%; the limit is %g%%",
				 diff_percent(diff, &diff->whole), limit);
	return NULL;
}

static struct error *compare(void)
{
	AUTO(diff_drop) struct diff *diff = NULL;
	const char **paths = request.paths;
	bool browse = !request.stdio && !request.json && !request.may_fail &&
		      strcmp(paths[BEFORE], "-") && strcmp(paths[AFTER], "-") &&
		      browser_is_usable();

	request.reading.profile.leaf_only = !browse && !request.children;
	request.reading.profile.folding.recursion = browse;
	TRY(diff_load(paths, &request.reading.profile, &request.keys, &diff));
	if (request.children) {
		diff->of_totals = true;
		diff_weigh(diff, &(struct selection){ 0 });
	}
	if (browse) {
		AUTO_FREE char *title = xasprintf("%s -> %s", paths[BEFORE], paths[AFTER]);

		browse_diff(diff, &(struct browser_options){ .title = title,
							     .annotated = request.annotated });
		return NULL;
	}
	if (request.json)
		json_write_diff(diff, request.least_percent, stdout);
	else
		stdio_diff(diff, request.least_percent, stdout);
	fflush(stdout); /* in a log of both streams, the verdict comes last */
	return request.may_fail ? check_limit(diff, request.fail_percent) : NULL;
}

static int run(void)
{
	return log_error(compare());
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Show what got slower or faster",
	.operands = "[OLD [NEW]]",
	.description = "Show what got slower or faster, and whether that exceeds sampling noise. "
		       "OLD is perf.data.old and NEW is perf.data unless they are named.",
	.add_options = add_options,
	.run = run,
};
