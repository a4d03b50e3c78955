#include "util/export/script.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "ui/stdio/header.h"
#include "util/format/reader.h"

enum {
	OPT_NS = LONG_ONLY,
	OPT_MAX_STACK,
	OPT_HEADER
};

struct script_request {
	struct reading reading;
	struct script_options script;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct script_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->reading;
		return 0;
	case 'F':
		usage_check(script_fields_parse(argument, &request->script.fields));
		return 0;
	case 'G':
		request->script.hide_call_graph = true;
		return 0;
	case OPT_NS:
		request->script.nanoseconds = true;
		return 0;
	case OPT_MAX_STACK:
		request->script.max_frames = usage_number("--max-stack", argument, 1, INT32_MAX);
		return 0;
	case OPT_HEADER:
		request->script.write_header = stdio_header;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "fields", 'F', "LIST", 0,
	  "Which of comm, pid, tid, cpu, time, period, event, trace, addr, ip, sym, symoff, dso and srcline to print; +FIELD and -FIELD change the default" },
	{ "hide-call-graph", 'G', NULL, 0, "Print one line a sample" },
	{ "max-stack", OPT_MAX_STACK, "N", 0, "Print at most N calls of each stack" },
	{ "ns", OPT_NS, NULL, 0, "Print times to the nanosecond" },
	{ "header", OPT_HEADER, NULL, 0, "Start with where and how it was recorded" },
	{ 0 },
};

static const struct argp argp = { options, parse_option, NULL,
				  "Print each sample and its stack, as 'perf script' does.",
				  (const struct argp_child[]){ { &reading_argp }, { 0 } } };

static struct error *print_samples(struct script_request *request)
{
	struct source *source;

	script_options_request(&request->script, &request->reading.profile);
	TRY(reader_open(request->reading.input, &source));
	AUTO(profile_drop) struct profile *profile = profile_new(source, &request->reading.profile);

	return script_write(profile, &request->script, stdout);
}

static int run(const struct command *command, int argc, char **argv)
{
	struct script_request request = { 0 };

	command_parse(command, argc, argv, &request);
	struct error *err = print_samples(&request);

	reading_free(&request.reading);
	return log_error(err);
}

const struct command script_command = { "script", "Print samples as text", &argp, run };
