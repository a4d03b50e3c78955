#include <ctype.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/options_annotate.h"
#include "ui/stdio/dump.h"
#include "ui/stdio/header.h"
#include "ui/stdio/report.h"
#include "ui/tui/browser.h"
#include "util/base/text.h"
#include "util/export/json.h"
#include "util/format/reader.h"

enum {
	OPT_STDIO = LONG_ONLY,
	OPT_JSON,
	OPT_CHILDREN,
	OPT_NO_CHILDREN,
	OPT_PERCENT_LIMIT,
	OPT_HEADER,
	OPT_HEADER_ONLY,
	OPT_STATS
};

#define DEFAULT_BRANCH_PERCENT 0.5

enum view {
	VIEW_DEFAULT,
	VIEW_STDIO,
	VIEW_JSON,
	VIEW_HEADER,
	VIEW_STATS,
	VIEW_DUMP
};

struct report_request {
	struct reading reading;
	enum view view;
	struct sort_keys keys;
	struct report_style style;
	struct annotate_options annotated;
	bool header, chose_direction;
};

/* perf's list of words in any order, such as "graph,0.5,caller". */
static void parse_trees(const char *list, struct report_request *request)
{
	enum {
		CALLER,
		CALLEE,
		NONE
	};
	static const char *const words[] = { "caller", "callee", "none", "graph" };
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec parts = { 0 };

	request->style.trees = true;
	text_split(list ?: "", &arena, &parts);
	vec_foreach(part, &parts) {
		if (isdigit((u8) * *part)) {
			request->style.least_branch_percent = usage_decimal("-g", *part, 0, 100);
			continue;
		}
		size_t word = usage_choice("tree order", *part, words, ARRAY_SIZE(words));

		request->style.trees &= word != NONE;
		if (word == CALLER || word == CALLEE) {
			request->style.direction =
				word == CALLER ? TOWARDS_CALLEES : TOWARDS_CALLERS;
			request->chose_direction = true;
		}
	}
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct report_request *request = state->input;
	struct report_style *style = &request->style;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->reading;
		state->child_inputs[1] = &request->annotated;
		return 0;
	case OPT_STDIO:
		request->view = request->view ?: VIEW_STDIO;
		return 0;
	case OPT_JSON:
		request->view = VIEW_JSON;
		return 0;
	case OPT_HEADER_ONLY:
		request->view = VIEW_HEADER;
		return 0;
	case OPT_STATS:
	case 'D':
		request->view = key == 'D' ? VIEW_DUMP : VIEW_STATS;
		return 0;
	case OPT_HEADER:
		request->header = true;
		return 0;
	case 's':
		usage_check(sort_keys_parse(argument, &request->keys));
		return 0;
	case OPT_CHILDREN:
	case OPT_NO_CHILDREN:
		style->table.only_self = key == OPT_NO_CHILDREN;
		style->table.order = key == OPT_CHILDREN ? ORDER_BY_TOTAL : ORDER_BY_SELF;
		return 0;
	case 'g':
		parse_trees(usage_optional(state, argument), request);
		return 0;
	case 'n':
		style->show_samples = true;
		return 0;
	case 't':
		if (!*argument)
			usage_fail("-t needs a separator");
		style->separator = argument;
		return 0;
	case OPT_PERCENT_LIMIT:
		style->least_branch_percent = style->table.least_percent =
			usage_decimal("--percent-limit", argument, 0, 100);
		return 0;
	case ARGP_KEY_ARG:
		usage_check(error_hint(error_usage("unexpected argument '%s'", argument),
				       "Name a recording with -i FILE."));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "stdio", OPT_STDIO, NULL, 0, "Print a table, even on a terminal" },
	{ "json", OPT_JSON, NULL, 0, "Print JSON" },
	{ "sort", 's', "KEYS", 0,
	  "Group by comm, pid, tid, cpu, machine, dso, sym, srcline or srcfile (default comm,dso,sym)" },
	{ "children", OPT_CHILDREN, NULL, 0, "Order by Total, not by Self" },
	{ "no-children", OPT_NO_CHILDREN, NULL, 0, "Show only Self" },
	{ "call-graph", 'g', "ORDER", OPTION_ARG_OPTIONAL,
	  "Add a tree to each row: caller (down to its callees), callee (up to its callers) or none" },
	{ "show-nr-samples", 'n', NULL, 0, "Add a column of sample counts" },
	{ "field-separator", 't', "SEP", 0, "Separate columns by SEP, with CSV quoting" },
	{ "percent-limit", OPT_PERCENT_LIMIT, "PCT", 0, "Hide rows and branches below PCT" },
	{ "header", OPT_HEADER, NULL, 0, "Start with where and how it was recorded" },
	{ "header-only", OPT_HEADER_ONLY, NULL, 0, "Print only that" },
	{ "stats", OPT_STATS, NULL, 0, "Count the records by type" },
	{ "dump-raw-trace", 'D', NULL, 0, "Print every record, then the counts" },
	{ 0 },
};

static const struct argp argp = {
	options, parse_option, NULL,
	"Show where a recording's time went: in a browser on a terminal, else as a table.",
	(const struct argp_child[]){ { &reading_argp }, { &annotated_argp }, { 0 } }
};

static struct error *show_records(const struct report_request *request)
{
	AUTO(source_drop) struct source *source = NULL;
	struct record record;

	TRY(reader_open(request->reading.input, &source));
	if (request->view != VIEW_HEADER)
		return stdio_dump(source, request->view == VIEW_DUMP, stdout);
	/* A pipe's header is in its first records. */
	while (source->next(source, &record) && record.type >= RECORD_FIRST_USER_TYPE)
		continue;
	TRY(TAKE(source->error));
	stdio_header(source->header, stdout);
	return NULL;
}

static bool wants_browser(const struct report_request *request)
{
	return request->view == VIEW_DEFAULT && !request->style.separator &&
	       !request->style.trees && !request->header && strcmp(request->reading.input, "-") &&
	       browser_is_usable();
}

static struct error *show_browser(struct report_request *request)
{
	AUTO(profile_drop) struct profile *profile = NULL;

	request->reading.profile.keep_timed_samples = true;
	sort_keys_request(&request->keys, &request->reading.profile);
	TRY(profile_load(request->reading.input, &request->reading.profile, &profile));
	browse_profile(profile, &(struct browser_options){
					.title = path_base(request->reading.input),
					.keys = request->keys.len ? request->keys
								  : sort_keys_default(profile),
					.table = request->style.table,
					.show_samples = request->style.show_samples,
					.annotated = request->annotated,
				});
	return NULL;
}

static struct error *show_table(struct report_request *request)
{
	struct profile_options *wanted = &request->reading.profile;
	struct report_style *style = &request->style;
	AUTO(profile_drop) struct profile *profile = NULL;
	bool json = request->view == VIEW_JSON;

	/* Nothing lies below a function's own time, so show how it was reached. */
	if (style->table.only_self ||
	    (!request->chose_direction && style->table.order == ORDER_BY_SELF))
		style->direction = TOWARDS_CALLERS;
	style->width = stdio_width(stdout);
	wanted->leaf_only = style->table.only_self && !style->trees && !json;
	sort_keys_request(&request->keys, wanted);
	TRY(profile_load(request->reading.input, wanted, &profile));
	profile_close_binaries(profile);
	if (!request->keys.len)
		request->keys = json ? SORT_KEYS_USUAL : sort_keys_default(profile);

	AUTO_VEC metric_vec metrics = metrics_of(profile, !json);
	AUTO(graph_drop) struct graph *graph = graph_new(profile, &request->keys, true);

	if (request->header && !json)
		stdio_header(profile->header, stdout);
	if (json)
		json_write_report(graph, &metrics, &style->table, stdout);
	else
		stdio_report(graph, &metrics, style, stdout);
	return NULL;
}

static int run(const struct command *command, int argc, char **argv)
{
	struct report_request request = { .style.least_branch_percent = DEFAULT_BRANCH_PERCENT };

	command_parse(command, argc, argv, &request);
	struct error *err = request.view >= VIEW_HEADER ? show_records(&request)
			    : wants_browser(&request)   ? show_browser(&request)
							: show_table(&request);

	reading_free(&request.reading);
	vec_free(&request.annotated.source_dirs);
	return log_error(err);
}

const struct command report_command = { "report", "Show where the time went", &argp, run };
