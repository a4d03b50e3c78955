/* mprof report: shows a recording in the browser, as a table or as JSON, or dumps its records. */
#include <unistd.h>

#include "cmd/shared_options.h"
#include "ui/stdio/report.h"
#include "ui/stdio/stdio.h"
#include "ui/stdio/waits.h"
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
	const char *fields;
	bool stdio, tui, header, inverted, waits, kernel_side;
} request = { .style.least_node_percent = DEFAULT_BRANCH_PERCENT };

static void store_inverted(const struct option_row *row, const char *value)
{
	request.inverted = request.style.trees = true;
	request.style.order = CALLERS_FIRST;
}

static void store_tui(const struct option_row *row, const char *value)
{
	request.tui = true;
	request.stdio = false;
}

static void store_separator(const struct option_row *row, const char *value)
{
	if (!*value)
		usage_fail("-t needs a separator");
	request.style.separator = value;
}

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 0, "stdio", NULL, "Print a table, even on a terminal", SET(&request.stdio) },
		{ 0, "tui", NULL, "Open the browser on a terminal (the default)", CALL(store_tui) },
		{ 0, "json", NULL, "Print JSON", SET_ENUM(&request.output, OUTPUT_JSON) },
		{ 0, "waits", NULL, "Show where threads were blocked, and who woke them",
		  SET(&request.waits) },
		{ 0, "idle", NULL, "Do not set aside the threads that never woke",
		  SET(&request.style.show_idle) },
		{ 0, "kernel-side", NULL, "Show the kernel's frames in waits",
		  SET(&request.kernel_side) },
		{ 's', "sort", "KEYS",
		  "Group by comm, pool, pid, tid, cpu, machine, cmdline, dso, sym, srcline or srcfile (default pool,dso,sym)",
		  SORT_KEYS(&request.keys) },
		{ 'F', "fields", "LIST",
		  "Columns: overhead, overhead_children, sample, period and keys",
		  TEXT(&request.fields) },
		{ 0, "show-total-period", NULL, "Add a column of periods",
		  SET(&request.style.show_period) },
		{ 'g', "call-graph", "ORDER",
		  "Add a tree to each row: caller (down to its callees), callee (up to its callers) or none; also folded, fractal or count",
		  CALL_ON(store_trees, &request.style), .need = VALUE_IF_NEXT },
		{ 'G', "inverted", NULL, "The same as -g caller", CALL(store_inverted) },
		ROW_MAX_STACK(&request.reading.profile.max_stack),
		{ 't', "field-separator", "SEP", "Separate columns by SEP, with CSV quoting",
		  CALL(store_separator) },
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
	options_add_table(table, &request.style);
	options_add_reading(table, &request.reading);
	options_add_folding(table, &request.reading.profile.folding,
			    &request.reading.filter.strings);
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

static bool wants_text(void)
{
	const struct report_style *style = &request.style;

	return request.output != OUTPUT_TABLE || request.stdio || request.header ||
	       request.fields || style->separator || style->trees || style->show_period;
}

static bool wants_browser(void)
{
	return !wants_text() && strcmp(request.reading.input, "-") && browser_is_usable();
}

/* The metric that --waits reads. */
static struct error *find_blocked_time(struct profile *profile, struct metric *blocked)
{
	AUTO_VEC metric_vec metrics = metrics_of(profile, true);

	vec_foreach(metric, &metrics) {
		if (metric_has_blocked_time(metric)) {
			*blocked = *metric;
			return NULL;
		}
	}
	if (request.reading.filter.events.len)
		return error_hint(error_usage("--waits needs the event %s", OFF_CPU_EVENT),
				  "Leave out -e.");
	return error_hint(error_new("the recording has no waits"),
			  "Record with 'mprof record --off-cpu'.");
}

static struct error *show_browser(void)
{
	AUTO(profile_drop) struct profile *profile = NULL;

	request.reading.profile.keep_timed_samples = true;
	sort_keys_request(&request.keys, &request.reading.profile);
	TRY(profile_load(request.reading.input, &request.reading.profile, &profile));
	if (request.waits)
		TRY(find_blocked_time(profile, &(struct metric){ 0 }));
	blocks_build(profile);
	browse_profile(profile,
		       &(struct browser_options){
			       .title = path_base(request.reading.input),
			       .keys = request.keys.len ? request.keys : sort_keys_default(profile),
			       .table = request.style.table,
			       .show_samples = request.style.show_samples,
			       .show_idle = request.style.show_idle,
			       .starts_on_waits = request.waits,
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

	style->width = stdio_width(stdout);
	wanted->leaf_only = style->table.only_self && !style->trees && !json;
	wanted->events_apart = json;
	sort_keys_request(&request.keys, wanted);
	TRY(profile_load(request.reading.input, wanted, &profile));
	profile_close_binaries(profile);
	if (!request.keys.len) {
		request.keys = json ? SORT_KEYS_STABLE : sort_keys_default(profile);
		if (style->separator || style->folded)
			sort_keys_replace(&request.keys, BY_POOL, BY_COMM);
	}

	AUTO_VEC metric_vec metrics = metrics_of(profile, !json);
	const struct folding *folding = &profile->options.folding;
	AUTO(graph_drop)
	struct graph *graph = style->trees
				      ? graph_new(profile, &request.keys, folding)
				      : graph_new_without_calls(profile, &request.keys, folding);

	if (request.header && !json)
		stdio_header(profile->header, stdout);
	if (json)
		json_write_report(graph, &metrics, &style->table, stdout);
	else
		stdio_report(graph, &metrics, style, stdout);
	return NULL;
}

static struct error *show_waits(void)
{
	struct report_style *style = &request.style;
	AUTO(profile_drop) struct profile *profile = NULL;
	struct metric blocked;

	request.reading.profile.keep_timed_samples = true;
	TRY(profile_load(request.reading.input, &request.reading.profile, &profile));
	TRY(find_blocked_time(profile, &blocked));
	profile_close_binaries(profile);

	struct sort_keys keys =
		request.output == OUTPUT_JSON ? SORT_KEYS_STABLE : sort_keys_default(profile);
	AUTO(graph_drop)
	struct graph *graph = graph_new(profile, &keys, &profile->options.folding);

	graph_weigh(graph, &(struct selection){ &blocked, .without_idle = !style->show_idle });

	AUTO(wait_table_free)
	struct wait_table table = wait_table_of(graph, (struct slice){ .until = ~0ULL });

	wait_table_limit(&table, style->table.least_percent);
	if (request.output == OUTPUT_JSON) {
		AUTO_VEC struct buffer notes = { 0 };

		waits_add_notes(&table, style->show_idle, &notes);
		stdio_comment(buffer_text(&notes), stderr);
		json_write_waits(&table, stdout);
		return NULL;
	}
	if (request.header)
		stdio_header(profile->header, stdout);
	style->width = stdio_width(stdout);
	stdio_waits(&table, &blocked, style, stdout);
	return NULL;
}

/* Whether an option asks for something that the printed waits cannot be. */
static bool has_other_form(void)
{
	const struct report_style *style = &request.style;

	return request.output > OUTPUT_JSON || (request.kernel_side && !style->trees) ||
	       (request.output == OUTPUT_JSON && style->trees) || request.keys.len ||
	       request.fields || style->separator || style->show_period || style->show_samples ||
	       style->folded || style->relative || style->order == CALLERS_FIRST ||
	       style->table.only_self || style->table.order != ORDER_BY_SELF;
}

/* A table for programs keeps the kernel's frames. */
static bool folds_kernel_side(void)
{
	const struct report_style *style = &request.style;
	bool for_programs = request.output == OUTPUT_JSON || style->separator || style->folded;

	return !request.kernel_side && (request.waits || !for_programs);
}

static void complete_request(void)
{
	struct report_style *style = &request.style;

	if (request.fields)
		fields_parse(request.fields, style, &request.keys);
	request.reading.profile.folding.wait_kernel = folds_kernel_side();
	style->show_states = !request.fields && !style->separator;
	if (request.waits && !wants_browser() && has_other_form())
		usage_check(error_hint(
			error_usage("--waits has its own rows and columns"),
			"It takes --idle, --percent-limit and the filters; and either --json, or -g with any --kernel-side."));
	if (request.tui && wants_text())
		usage_check(error_hint(
			error_usage("--tui cannot be combined with an option for printed output"),
			"In the browser, Enter shows a function's callers and callees, and 2 the tree."));
	if (request.inverted && style->table.only_self && !style->folded)
		usage_check(error_hint(
			error_usage(
				"without Total, a tree can only go up from a function to its callers"),
			"Add -g folded, for paths that start at the root."));
}

static int run(void)
{
	complete_request();
	if (request.output != OUTPUT_TABLE && request.output != OUTPUT_JSON)
		return log_error(show_records());
	if (wants_browser())
		return log_error(show_browser());
	return log_error(request.waits ? show_waits() : show_table());
}

const struct command report_command = {
	.name = "report",
	.summary = "Show where the time went",
	.description =
		"Show where a recording's time went: in a browser on a terminal, else as a table.",
	.add_options = add_options,
	.run = run,
};
