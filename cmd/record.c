#include <errno.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/capture/recorder.h"

enum {
	OPT_OFF_CPU = LONG_ONLY,
	OPT_GUEST
};

/* Past these percentages, the closing line says what would help. */
#define POOR_COMPLETENESS 90.0
#define POOR_LOSS 0.1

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

static void explain_few_samples(const struct record_request *request,
				const struct recorder_totals *totals, u64 workload_time)
{
	enum {
		TELLING = 40
	}; /* samples */
	const struct target *target = &request->target;
	const struct perf_event_attr *attr = &request->how.events.specs.items[0].attr;
	bool saw_all = !target->delay && !target->duration && !target_is_machine(target) &&
		       !target_has_tasks(target) && !target->cpus.len && !totals->lost &&
		       !totals->throttles;
	bool keeps_time = attr->freq &&
			  (event_is_clock(attr) || attr->type == PERF_TYPE_HARDWARE) &&
			  !attr->exclude_user;
	u64 expected = saw_all && keeps_time
			       ? workload_time / NSEC_PER_MSEC * attr->sample_freq / 1000
			       : 0;

	if (expected >= TELLING && totals->samples < expected / 2)
		log_note(
			"most of the command's %s went unseen: a thread that ends before its first sample is due has none (raise -F)%s",
			text_duration(workload_time).text,
			geteuid() ? ", and only root can profile a set-id or unreadable program"
				  : "");
	else if (!totals->samples && target->delay)
		log_note(
			"nothing was sampled after the delay; run the target longer, or shorten -D");
	else if (!totals->samples)
		log_note(
			attr->freq
				? "the target ran too little to be sampled; run it longer, or raise -F"
				: "the event did not occur often enough to be sampled");
}

static void summarize(const struct record_request *request, const struct recorder_totals *totals,
		      const char *name, u64 workload_time)
{
	enum call_graph mode = request->how.sampling.call_graph;
	double complete = percent(totals->samples - totals->truncated, totals->samples);
	AUTO_VEC struct buffer line = { 0 };

	buffer_printf(&line, "%s sample%s, %s in %s", text_count(totals->samples).text,
		      totals->samples == 1 ? "" : "s", text_size(totals->bytes).text, name);
	/* Rounded down, so that 100% means all. */
	if (mode == CALL_GRAPH_DWARF && totals->samples)
		buffer_printf(&line, "; %.1f%% of stacks complete",
			      (double)(int)(complete * 10) / 10);
	if (totals->lost)
		buffer_printf(&line, "; %s lost (%.1f%%)", text_count(totals->lost).text,
			      percent(totals->lost, totals->lost + totals->samples));
	if (totals->throttles)
		buffer_printf(&line, "; throttled %s times", text_count(totals->throttles).text);
	log_note("%s", buffer_text(&line));

	if (totals->overflowed)
		log_note("to lose less, lower -F, or raise -m (and 'ulimit -l')");
	/* Some kernels also count as lost each tick that came while they were taking a sample. */
	else if (totals->throttles || percent(totals->lost, totals->samples) >= POOR_LOSS)
		log_note("the kernel found sampling too costly; lower -F");
	if (mode == CALL_GRAPH_DWARF && totals->truncated > 10 && complete < POOR_COMPLETENESS)
		log_note(
			"for longer stacks, %s; 'mprof report' says where they stop",
			request->how.events.specs.items[0].attr.sample_stack_user <
					UINT16_MAX * 3 / 4
				? "allow a larger stack copy with a higher 'ulimit -l' or -m, or a lower -F"
				: "build with -fno-omit-frame-pointer");
	explain_few_samples(request, totals, workload_time);
}

/* Only now that the workload runs is the previous recording moved aside. */
static struct error *take_name(struct output *output)
{
	if (!output->temporary)
		return NULL;

	AUTO_FREE char *old = xasprintf("%s.old", output->path);

	if (rename(output->path, old) && errno != ENOENT)
		return error_errno("cannot move %s to %s", output->path, old);
	return output_publish(output);
}

static struct error *write_recording(struct record_request *request, struct capture *capture,
				     struct output *output)
{
	const struct sampling *sampling = &request->how.sampling;
	struct recorder_options how = {
		.output = { fileno(output->stream), output->path ?: "the pipe", !output->temporary,
			    request->zstd_level },
		.list_build_ids = true,
		.off_cpu = sampling->off_cpu,
	};
	struct recorder_totals totals;

	TRY(take_name(output));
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

	if (!err)
		summarize(request, &totals, how.output.name, capture_workload_time(capture));
	else if (!how.output.pipe_form && totals.bytes)
		error_hint(
			err,
			"Recording has stopped. The file is readable, and has what came before.");
	return err;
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

	err = err ?: output_open(&output, request->output, 0600);
	if (err)
		return log_error(err);
	err = capture_start(capture);
	if (err) {
		log_error(err);
		return capture_finish(capture) ?: 1;
	}
	return log_error(write_recording(request, capture, &output)) ?: capture_finish(capture);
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
