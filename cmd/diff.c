#include "ui/stdio/diff.h"

#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/options_annotate.h"
#include "ui/tui/browser.h"
#include "util/export/json.h"

enum {
	OPT_STDIO = LONG_ONLY,
	OPT_JSON,
	OPT_FAIL_OVER,
	OPT_PERCENT_LIMIT
};

struct diff_request {
	struct reading reading;
	const char *paths[SIDES];
	struct sort_keys keys;
	struct annotate_options annotated;
	bool stdio, json, may_fail;
	double least_percent, fail_percent;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct diff_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->reading;
		state->child_inputs[1] = &request->annotated;
		return 0;
	case OPT_STDIO:
		request->stdio = true;
		return 0;
	case OPT_JSON:
		request->json = true;
		return 0;
	case 's':
		usage_check(sort_keys_parse(argument, &request->keys));
		return 0;
	case OPT_FAIL_OVER:
		request->may_fail = true;
		request->fail_percent = usage_decimal("--fail-over", argument, 0, 1e6);
		return 0;
	case OPT_PERCENT_LIMIT:
		request->least_percent = usage_decimal("--percent-limit", argument, 0, 100);
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num >= SIDES)
			usage_fail("diff compares two recordings, and '%s' is a third", argument);
		request->paths[state->arg_num] = argument;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "stdio", OPT_STDIO, NULL, 0, "Print a table, even on a terminal" },
	{ "json", OPT_JSON, NULL, 0, "Print JSON" },
	{ "sort", 's', "KEYS", 0, "Match rows by these keys of mprof report (default sym)" },
	{ "fail-over", OPT_FAIL_OVER, "PCT", 0,
	  "Exit with 1 if a significant slowdown exceeds PCT of the old total" },
	{ "percent-limit", OPT_PERCENT_LIMIT, "PCT", 0, "Hide changes below PCT of the old total" },
	{ 0 },
};

static const struct argp argp = {
	options, parse_option, "[OLD [NEW]]",
	"Show what got slower or faster, and whether that exceeds sampling noise. "
	"OLD is perf.data.old and NEW is perf.data unless they are named.",
	(const struct argp_child[]){ { &choosing_argp }, { &annotated_argp }, { 0 } }
};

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

static struct error *compare(struct diff_request *request)
{
	AUTO(diff_drop) struct diff *diff = NULL;
	const char **paths = request->paths;
	bool browse = !request->stdio && !request->json && !request->may_fail &&
		      strcmp(paths[BEFORE], "-") && strcmp(paths[AFTER], "-") &&
		      browser_is_usable();

	request->reading.profile.leaf_only = !browse;
	TRY(diff_load(paths, &request->reading.profile, &request->keys, &diff));
	if (browse) {
		AUTO_FREE char *title = xasprintf("%s -> %s", paths[BEFORE], paths[AFTER]);

		browse_diff(diff, &(struct browser_options){ .title = title,
							     .annotated = request->annotated });
		return NULL;
	}
	(request->json ? json_write_diff : stdio_diff)(diff, request->least_percent, stdout);
	fflush(stdout); /* in a log of both streams, the verdict comes last */
	return request->may_fail ? check_limit(diff, request->fail_percent) : NULL;
}

static int run(const struct command *command, int argc, char **argv)
{
	struct diff_request request = { .paths = { "perf.data.old", "perf.data" },
					.keys = { { BY_SYM }, 1 } };

	command_parse(command, argc, argv, &request);
	struct error *err = compare(&request);

	reading_free(&request.reading);
	vec_free(&request.annotated.source_dirs);
	return log_error(err);
}

const struct command diff_command = { "diff", "Show what got slower or faster", &argp, run };
