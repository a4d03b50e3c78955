/* mprof record: samples a target, and writes the samples with their call chains to a file. */
#include <errno.h>
#include <unistd.h>

#include "cmd/shared_options.h"
#include "ui/stdio/closing_notes.h"
#include "util/binary/cache_limit.h"
#include "util/record/destination.h"
#include "util/record/node_logs.h"
#include "util/symbols/jvm.h"
#include "util/workload/signals.h"

static struct {
	const char *output;
	int zstd_level;
	bool no_names, jit;
	struct target target;
	struct sampling_request how;
	struct search_options search;
} request = { .output = "perf.data", .search = { .keep_in_cache = true, .offline = true } };

static void store_clock(const struct option_row *row, const char *value)
{
	usage_choice("clock", value,
		     (const char *[]){ "mono", "monotonic", "CLOCK_MONOTONIC", "1", NULL });
}

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 'o', "output", "FILE", "Where to write (default perf.data; - for stdout)",
		  TEXT(&request.output) },
		ROW_COMPRESSION(&request.zstd_level),
		{ 'N', "no-buildid-cache", NULL, "Copy no binaries to the cache",
		  CLEAR(&request.search.keep_in_cache) },
		ROW_NO_NAMES(&request.no_names),
		{ 0, "jit", NULL, "Have node, Java, .NET and other runtimes name their code",
		  SET(&request.jit) },
		{ 0, "args", NULL,
		  "Also record each process's command line, which may hold secrets",
		  SET(&request.how.sampling.arguments) },
		{ 'd', "data", NULL, "Also record the address that a fault or access was to",
		  SET(&request.how.sampling.data_addresses) },
		{ 's', "stat", NULL, "Also record each thread's counts",
		  SET(&request.how.sampling.thread_counts) },
		{ 'k', "clockid", "CLOCK", "mono, the only clock", CALL(store_clock) },
		{ 0, "guest", NULL, "Also sample KVM guests", SET(&request.how.sampling.guests) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_target(table, &request.target);
	options_add_sampling(table, &request.how);
	options_add_guest_files(table, &request.search);
}

static void complete_request(void)
{
	struct sampling *sampling = &request.how.sampling;
	const struct search_options *search = &request.search;

	if (search->guestmount || search->guestkallsyms || search->guestmodules ||
	    search->guestvmlinux)
		sampling->guests = true;
	if (!strcmp(request.output, "/dev/stdout") || !strcmp(request.output, "/dev/fd/1"))
		request.output = "-";
	if (!strcmp(request.output, "-") && isatty(STDOUT_FILENO))
		usage_fail("-o - writes binary data; pipe it to another command");
}

/* The signal that ended the recording may come twice in quick succession, as it does under sudo. */
static bool is_interrupted_again(const void *context)
{
	const struct header *header = context;

	return signals_interrupted_after(header->live.ended_at + 100 * NSEC_PER_MSEC);
}

static struct error *write_recording(struct capture *capture, struct output *output, u64 began)
{
	const struct sampling *sampling = &request.how.sampling;
	bool is_file = output->temporary;

	TRY(destination_take_name(output));

	struct recorder_options how = {
		.output = { fileno(output->stream), output->path ?: "the pipe", !is_file,
			    request.zstd_level },
		.list_build_ids = true,
		.no_names = request.no_names,
		.no_arguments = !request.how.sampling.arguments,
		.skip_names = { is_interrupted_again, capture_source(capture)->header },
	};
	struct recorder_totals totals;

	AUTO(pipeline_drop)
	struct pipeline *pipeline = pipeline_new(
		capture_source(capture),
		&(struct pipeline_options){
			.search = request.search,
			.live = true,
			.unwind = true,
			.keep_dumps = sampling->call_graph == CALL_GRAPH_RAW,
			.force_libunwind = request.how.force_libunwind,
			.asks_jvms = request.jit && !target_is_machine(&request.target),
		});
	struct error *err = recorder_run(pipeline, &how, &totals);

	if (request.jit && request.target.command)
		node_logs_remove(pipeline->machines->binaries, began);
	if (err && is_file && totals.bytes)
		error_hint(
			err,
			"Recording has stopped. The file is readable, and has what came before.");
	else if (err && err->code == EINTR)
		error_hint(err, "mprof was told to end, and nothing was reading its output.");
	TRY(err);
	if (is_file)
		TRY(destination_follow(output));
	closing_notes_print(&(struct finished_recording){
		output->path ?: "the pipe", &request.target, sampling, pipeline, &totals });
	return NULL;
}

static int record(void)
{
	AUTO(capture_drop) struct capture *capture = NULL;
	AUTO(output_drop) struct output output = { 0 };
	u64 began = clock_now(CLOCK_REALTIME_COARSE); /* the clock that dates files */
	bool to_stdout = !strcmp(request.output, "-");
	struct error *err = capture_open(
		&(struct capture_options){ &request.target, &request.how.events,
					   request.how.sampling, &request.search,
					   .streams = { -1, to_stdout ? STDERR_FILENO : -1, -1 },
					   .command_line = command_line },
		&capture);

	if (!err)
		err = destination_open(&output, request.output);
	if (err)
		return log_error(err);
	err = capture_start(capture);
	if (err) {
		log_error(err);
		return capture_finish(capture) ?: 1;
	}

	int failure = log_error(write_recording(capture, &output, began));

	if (!failure)
		return capture_finish(capture);
	capture_wait_out(capture);
	return failure;
}

/* They are asked again at the end, and any trouble is told then. But they may exit before that. */
static void ask_running_jvms(void)
{
	AUTO_VEC u32_vec pids = target_processes(&request.target);

	signals_block(); /* so that Ctrl-C leaves no trigger file behind */
	vec_foreach(pid, &pids)
		error_free(jvm_write_map(*pid));
}

static int run(void)
{
	u64 limit;

	complete_request();
	/* It is applied at the end, but a bad one must stop the command from starting. */
	if (log_error(cache_read_limit(&limit)))
		return 1;
	if (request.jit) {
		runtimes_set_environment();
		ask_running_jvms();
	}
	return record();
}

const struct command record_command = {
	.name = "record",
	.summary = "Sample a program into perf.data",
	.operands = "[--] [COMMAND [ARGUMENT...]]",
	.description =
		"Sample a command, running processes or the whole machine, with complete stacks.",
	.add_options = add_options,
	.run = run,
};
