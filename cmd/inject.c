#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/file.h"
#include "util/format/reader.h"
#include "util/record/recorder.h"

enum {
	OPT_UNWIND = LONG_ONLY,
	OPT_UNWINDER
};

struct inject_request {
	const char *input, *output;
	struct pipeline_options pipeline;
	struct recorder_options recorder;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct inject_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->pipeline.search;
		return 0;
	case 'i':
		request->input = argument;
		return 0;
	case 'o':
		request->output = argument;
		return 0;
	case 'b':
		request->recorder.list_build_ids = true;
		return 0;
	case OPT_UNWINDER:
		request->pipeline.force_libunwind = usage_unwinder(argument);
		return 0;
	case OPT_UNWIND:
		request->pipeline.unwind = request->recorder.list_build_ids = true;
		return 0;
	case 'z':
		request->recorder.output.zstd_level =
			argument ? usage_number("-z", argument, 1, 22) : 1;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "The recording (default stdin)" },
	{ "output", 'o', "FILE", 0, "Where to write (default stdout, in pipe form)" },
	{ "build-ids", 'b', NULL, 0, "Add the build id of each binary that was sampled" },
	{ "unwind", OPT_UNWIND, NULL, 0, "Replace stack dumps by call chains" },
	{ "unwinder", OPT_UNWINDER, "NAME", 0, "mprof (the default) or libunwind" },
	{ "compression-level", 'z', "LEVEL", OPTION_ARG_OPTIONAL,
	  "Compress with zstd (default level 1)" },
	{ 0 },
};

static const struct argp argp = { options, parse_option, NULL,
				  "Copy a recording between file and pipe form, adding to it.",
				  (const struct argp_child[]){ { &search_argp }, { 0 } } };

static struct error *inject(struct inject_request *request)
{
	struct writer_options *writer = &request->recorder.output;
	AUTO(output_drop) struct output output = { 0 };
	struct recorder_totals totals;
	struct source *source;

	TRY(reader_open(request->input, &source));
	AUTO(pipeline_drop) struct pipeline *pipeline = pipeline_new(source, &request->pipeline);

	TRY(output_open(&output, request->output, 0600));
	writer->fd = fileno(output.stream);
	writer->name = output.path ?: "to standard output";
	writer->pipe_form = !output.temporary;
	TRY(recorder_run(pipeline, &request->recorder, &totals));
	if (totals.lacked_code && file_would_replace(request->output, request->input))
		return error_hint(
			error_new("%s is left as it was, as its stacks would be cut for good",
				  request->output),
			"Supply the missing files, or write to another name.");
	return output_commit(&output);
}

static int run(const struct command *command, int argc, char **argv)
{
	struct inject_request request = { "-", "-" };

	command_parse(command, argc, argv, &request);
	if (!strcmp(request.output, "-") && isatty(STDOUT_FILENO))
		usage_fail(
			"inject writes binary data; name a file with -o, or pipe it to another command");
	return log_error(inject(&request));
}

const struct command inject_command = { "inject",
					"Copy a recording, adding build ids or call chains", &argp,
					run };
