/* mprof report: shows a recording in the browser, as a table or as JSON, or dumps its records. */
#include <ctype.h>
#include <unistd.h>

#include "cmd/shared_options.h"
#include "ui/stdio/report.h"
#include "ui/stdio/stdio.h"
#include "ui/tui/browser.h"
#include "util/base/text.h"
#include "util/export/json.h"
#include "util/format/reader.h"

#define DEFAULT_BRANCH_PERCENT 0.5

enum report_output {
	OUTPUT_TABLE, /* in the browser, if that is possible */
	OUTPUT_JSON,
	OUTPUT_HEADER,
	OUTPUT_STATS,
	OUTPUT_DUMP
};

static struct {
	struct reading reading;
	enum report_output output;
	struct sort_keys keys;
	struct report_style style;
	struct annotate_options annotated;
	bool stdio, header, chose_direction;
} request = { .style.least_node_percent = DEFAULT_BRANCH_PERCENT };

static void store_children(const struct option_row *row, const char *value)
{
	request.style.table.only_self = false;
	request.style.table.order = ORDER_BY_TOTAL;
}

static void store_no_children(const struct option_row *row, const char *value)
{
	request.style.table.only_self = true;
	request.style.table.order = ORDER_BY_SELF;
}

/* The value is perf's list of words in any order, such as "graph,0.5,caller". */
static void store_trees(const struct option_row *row, const char *value)
{
	enum {
		CALLER,
		CALLEE,
		NONE
	};
	static const char *const words[] = { "caller", "callee", "none", "graph", NULL };
	struct report_style *style = &request.style;
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec parts = { 0 };

	style->trees = true;
	text_split(value ?: "", &arena, &parts);
	vec_foreach(part, &parts) {
		if (isdigit((u8)(*part)[0])) {
			style->least_node_percent = usage_decimal("-g", *part, 0, 100);
			continue;
		}
		unsigned word = usage_choice("tree order", *part, words);

		if (word == NONE) {
			style->trees = false;
		} else if (word == CALLER || word == CALLEE) {
			style->direction = word == CALLER ? TOWARDS_CALLEES : TOWARDS_CALLERS;
			request.chose_direction = true;
		}
	}
}

static void store_separator(const struct option_row *row, const char *value)
{
	if (!*value)
		usage_fail("-t needs a separator");
	request.style.separator = value;
}

static void store_percent_limit(const struct option_row *row, const char *value)
{
	request.style.table.least_percent = usage_decimal("--percent-limit", value, 0, 100);
	request.style.least_node_percent = request.style.table.least_percent;
}

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 0, "stdio", NULL, "Print a table, even on a terminal", SET(&request.stdio) },
		{ 0, "json", NULL, "Print JSON", SET_ENUM(&request.output, OUTPUT_JSON) },
		{ 's', "sort", "KEYS",
		  "Group by comm, pid, tid, cpu, machine, dso, sym, srcline or srcfile (default comm,dso,sym)",
		  SORT_KEYS(&request.keys) },
		{ 0, "children", NULL, "Order by Total, not by Self", CALL(store_children) },
		{ 0, "no-children", NULL, "Show only Self", CALL(store_no_children) },
		{ 'g', "call-graph", "ORDER",
		  "Add a tree to each row: caller (down to its callees), callee (up to its callers) or none",
		  CALL(store_trees), .need = VALUE_IF_NEXT },
		{ 'n', "show-nr-samples", NULL, "Add a column of sample counts",
		  SET(&request.style.show_samples) },
		{ 't', "field-separator", "SEP", "Separate columns by SEP, with CSV quoting",
		  CALL(store_separator) },
		{ 0, "percent-limit", "PCT", "Hide rows and branches below PCT",
		  CALL(store_percent_limit) },
		{ 0, "header", NULL, "Start with where and how it was recorded",
		  SET(&request.header) },
		{ 0, "header-only", NULL, "Print only that",
		  SET_ENUM(&request.output, OUTPUT_HEADER) },
		{ 0, "stats", NULL, "Count the records by type",
		  SET_ENUM(&request.output, OUTPUT_STATS) },
		{ 'D', "dump-raw-trace", NULL, "Print every record, then the counts",
		  SET_ENUM(&request.output, OUTPUT_DUMP) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_reading(table, &request.reading);
	options_add_annotation(table, &request.annotated);
	table->operand_hint = "Name a recording with -i FILE.";
}

static struct error *show_records(void)
{
	AUTO(source_drop) struct source *source = NULL;
	struct record record;

	TRY(reader_open(request.reading.input, &source));
	if (request.output != OUTPUT_HEADER)
		return stdio_dump(source, request.output == OUTPUT_DUMP, stdout);
	/* A pipe's header is in its first records. */
	while (source->next(source, &record) && record.type >= RECORD_FIRST_USER_TYPE)
		continue;
	TRY(TAKE(source->error));
	stdio_header(source->header, stdout);
	return NULL;
}

static bool wants_browser(void)
{
	bool wants_text = request.output == OUTPUT_JSON || request.stdio || request.header ||
			  request.style.separator || request.style.trees;

	return !wants_text && strcmp(request.reading.input, "-") && browser_is_usable();
}

static struct error *show_browser(void)
{
	AUTO(profile_drop) struct profile *profile = NULL;

	request.reading.profile.keep_timed_samples = true;
	sort_keys_request(&request.keys, &request.reading.profile);
	TRY(profile_load(request.reading.input, &request.reading.profile, &profile));
	browse_profile(profile,
		       &(struct browser_options){
			       .title = path_base(request.reading.input),
			       .keys = request.keys.len ? request.keys : sort_keys_default(profile),
			       .table = request.style.table,
			       .show_samples = request.style.show_samples,
			       .annotated = request.annotated,
		       });
	return NULL;
}

static struct error *show_table(void)
{
	struct profile_options *wanted = &request.reading.profile;
	struct report_style *style = &request.style;
	AUTO(profile_drop) struct profile *profile = NULL;
	bool json = request.output == OUTPUT_JSON;

	/* Nothing lies below a function's own time, so show how it was reached. */
	if (style->table.only_self ||
	    (!request.chose_direction && style->table.order == ORDER_BY_SELF))
		style->direction = TOWARDS_CALLERS;
	style->width = stdio_width(stdout);
	wanted->leaf_only = style->table.only_self && !style->trees && !json;
	sort_keys_request(&request.keys, wanted);
	TRY(profile_load(request.reading.input, wanted, &profile));
	profile_close_binaries(profile);
	if (!request.keys.len)
		request.keys = json ? SORT_KEYS_USUAL : sort_keys_default(profile);

	AUTO_VEC metric_vec metrics = metrics_of(profile, !json);
	AUTO(graph_drop) struct graph *graph = graph_new(profile, &request.keys, true);

	if (request.header && !json)
		stdio_header(profile->header, stdout);
	if (json)
		json_write_report(graph, &metrics, &style->table, stdout);
	else
		stdio_report(graph, &metrics, style, stdout);
	return NULL;
}

static int run(void)
{
	if (request.output != OUTPUT_TABLE && request.output != OUTPUT_JSON)
		return log_error(show_records());
	return log_error(wants_browser() ? show_browser() : show_table());
}

const struct command report_command = {
	.name = "report",
	.summary = "Show where the time went",
	.description =
		"Show where a recording's time went: in a browser on a terminal, else as a table.",
	.add_options = add_options,
	.run = run,
};
