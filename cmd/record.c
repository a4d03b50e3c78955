#include <errno.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "ui/stdio/recorded.h"
#include "util/record/destination.h"

enum {
	OPT_OFF_CPU = LONG_ONLY,
	OPT_GUEST
};

struct record_request {
	const char *output;
	int zstd_level;
	struct target target;
	struct sampling_request how;
	struct search_options search;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct record_request *request = state->input;
	struct sampling *sampling = &request->how.sampling;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->target;
		state->child_inputs[1] = &request->how;
		state->child_inputs[2] = &request->search;
		return 0;
	case 'o':
		request->output = strcmp(argument, "/dev/stdout") && strcmp(argument, "/dev/fd/1")
					  ? argument
					  : "-";
		return 0;
	case 'z':
		request->zstd_level = argument ? usage_number("-z", argument, 1, 22) : 1;
		return 0;
	case 'N':
		request->search.keep_in_cache = false;
		return 0;
	case OPT_OFF_CPU:
		sampling->off_cpu = true;
		return 0;
	case OPT_GUEST:
		sampling->guests = true;
		return 0;
	case ARGP_KEY_END:
		if (sampling->off_cpu && sampling->call_graph == CALL_GRAPH_RAW)
			usage_fail("--off-cpu cannot be combined with --call-graph raw");
		sampling->guests |= request->search.guestmount || request->search.guestkallsyms ||
				    request->search.guestmodules || request->search.guestvmlinux;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0, "Where to write (default perf.data; - for stdout)" },
	{ "compression-level", 'z', "LEVEL", OPTION_ARG_OPTIONAL,
	  "Compress with zstd (default level 1)" },
	{ "no-buildid-cache", 'N', NULL, 0, "Copy no binaries to the cache" },
	{ "off-cpu", OPT_OFF_CPU, NULL, 0, "Also record where threads block, and for how long" },
	{ "guest", OPT_GUEST, NULL, 0, "Also sample KVM guests" },
	{ 0 },
};

static const struct argp argp = {
	options, parse_option, "[--] [COMMAND [ARGUMENT...]]",
	"Sample a command, running processes or the whole machine, with complete stacks.",
	(const struct argp_child[]){ { &target_argp }, { &sampling_argp }, { &guest_argp }, { 0 } }
};

static struct error *write_recording(struct record_request *request, struct capture *capture,
				     struct output *output)
{
	const struct sampling *sampling = &request->how.sampling;
	bool is_file = output->temporary;

	TRY(destination_take_name(output));

	struct recorder_options how = {
		.output = { fileno(output->stream), output->path ?: "the pipe", !is_file,
			    request->zstd_level },
		.list_build_ids = true,
		.off_cpu = sampling->off_cpu,
	};
	struct recorder_totals totals;

	AUTO(pipeline_drop)
	struct pipeline *pipeline =
		pipeline_new(capture_source(capture),
			     &(struct pipeline_options){
				     .search = request->search,
				     .live = true,
				     .unwind = true,
				     .keep_dumps = sampling->call_graph == CALL_GRAPH_RAW,
				     .force_libunwind = request->how.force_libunwind,
			     });
	struct error *err = recorder_run(pipeline, &how, &totals);

	if (err && is_file && totals.bytes)
		error_hint(
			err,
			"Recording has stopped. The file is readable, and has what came before.");
	else if (err && err->code == EINTR)
		error_hint(err, "mprof was told to end, and nothing was reading its output.");
	TRY(err);
	if (is_file)
		TRY(destination_follow(output));
	recorded_summarize(&(struct recorded){ output->path ?: "the pipe", &request->target,
					       sampling, pipeline, &totals });
	return NULL;
}

static int record(struct record_request *request)
{
	AUTO(capture_drop) struct capture *capture = NULL;
	AUTO(output_drop) struct output output = { 0 };
	bool to_stdout = !strcmp(request->output, "-");
	struct error *err = capture_open(
		&(struct capture_options){ &request->target, &request->how.events,
					   request->how.sampling, &request->search,
					   .streams = { -1, to_stdout ? STDERR_FILENO : -1, -1 },
					   .command_line = command_line },
		&capture);

	err = err ?: destination_open(&output, request->output);
	if (err)
		return log_error(err);
	err = capture_start(capture);
	if (err) {
		log_error(err);
		return capture_finish(capture) ?: 1;
	}

	int failure = log_error(write_recording(request, capture, &output));

	if (failure)
		capture_wait_out(capture);
	return failure ?: capture_finish(capture);
}

static int run(const struct command *command, int argc, char **argv)
{
	struct record_request request = { "perf.data",
					  .search = { .keep_in_cache = true, .offline = true } };

	command_parse(command, argc, argv, &request);
	if (!strcmp(request.output, "-") && isatty(STDOUT_FILENO))
		usage_fail("-o - writes binary data; pipe it to another command");

	int status = record(&request);

	target_free(&request.target);
	event_list_free(&request.how.events);
	return status;
}

const struct command record_command = { "record", "Sample a program into perf.data", &argp, run };
