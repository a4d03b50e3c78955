/* mprof script: prints each sample and its stack as text. */
#include "util/export/script.h"
#include "cmd/shared_options.h"
#include "ui/stdio/stdio.h"
#include "util/format/reader.h"

static struct {
	struct reading reading;
	struct script_options script;
	bool header;
} request = { .script.add_record = stdio_add_record };

static void store_fields(const struct option_row *row, const char *value)
{
	usage_check(script_fields_parse(value, &request.script.fields));
}

static void store_record_types(const struct option_row *row, const char *value)
{
	request.script.record_types |= row->constant;
}

#define SHOW(types) .store = store_record_types, .constant = (types)

static void add_options(struct option_table *table)
{
	struct script_options *script = &request.script;
	const struct option_row rows[] = {
		{ 'F', "fields", "LIST",
		  "Which of comm, pid, tid, cpu, time, period, event, trace, addr, ip, sym, symoff, dso and srcline to print; +FIELD and -FIELD change the default",
		  CALL(store_fields) },
		{ 'G', "hide-call-graph", NULL, "Print one line a sample",
		  SET(&script->hide_call_graph) },
		{ 0, "max-stack", "N", "Print at most N calls of each stack",
		  NUMBER(&script->max_frames, 1, INT32_MAX) },
		{ 0, "ns", NULL, "Print times to the nanosecond", SET(&script->nanoseconds) },
		{ 0, "reltime", NULL, "Count times from the first line",
		  SET_ENUM(&script->time, TIME_SINCE_FIRST) },
		{ 0, "deltatime", NULL, "Count each from the line before",
		  SET_ENUM(&script->time, TIME_SINCE_PREVIOUS) },
		{ 0, "show-task-events", NULL, "Also print forks, exits and changes of name",
		  SHOW(BIT(PERF_RECORD_FORK) | BIT(PERF_RECORD_EXIT) | BIT(PERF_RECORD_COMM)) },
		{ 0, "show-mmap-events", NULL, "Also print mappings",
		  SHOW(BIT(PERF_RECORD_MMAP) | BIT(PERF_RECORD_MMAP2)) },
		{ 0, "show-lost-events", NULL, "Also print losses",
		  SHOW(BIT(PERF_RECORD_LOST) | BIT(PERF_RECORD_LOST_SAMPLES)) },
		{ 0, "header", NULL, "Start with where and how it was recorded",
		  SET(&request.header) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_reading(table, &request.reading);
	table->operand_hint = "Name a recording with -i FILE.";
}

static struct error *print_samples(void)
{
	struct source *source;

	if (request.header)
		request.script.write_header = stdio_header;
	script_options_request(&request.script, &request.reading.profile);
	TRY(reader_open(request.reading.input, &source));
	AUTO(profile_drop) struct profile *profile = profile_new(source, &request.reading.profile);

	return script_write(profile, &request.script, stdout);
}

static int run(void)
{
	return log_error(print_samples());
}

const struct command script_command = {
	.name = "script",
	.summary = "Print samples as text",
	.description = "Print each sample and its stack, as 'perf script' does.",
	.add_options = add_options,
	.run = run,
};
