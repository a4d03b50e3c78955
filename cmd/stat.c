#include <errno.h>
#include <poll.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "ui/stdio/stat.h"
#include "util/base/file.h"
#include "util/workload/signals.h"

#define USUAL_EVENTS \
	"context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"
#define DETAILED_EVENTS "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses"

enum {
	OPT_JSON = LONG_ONLY
};
/* No signal tells when a process that is not our child exits. */
enum {
	EXIT_CHECK_MS = 10
};

struct stat_request {
	struct target target;
	struct event_list events;
	struct stat_style style;
	const char *output;
	u64 runs, interval;
	bool detailed;
};

static void complete_request(struct stat_request *request)
{
	struct event_list *events = &request->events;

	if (request->runs > 1 && (request->interval || !request->target.command))
		usage_fail("-r needs a command to repeat, and cannot be combined with -I");
	if (request->style.json && request->style.separator)
		usage_fail("--json and -x cannot be combined");
	if (!events->specs.len)
		usage_check(event_list_parse(events, target_is_machine(&request->target)
							     ? "cpu-clock," USUAL_EVENTS
							     : "task-clock," USUAL_EVENTS));
	if (request->detailed)
		usage_check(event_list_parse(events, DETAILED_EVENTS));
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct stat_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->target;
		return 0;
	case 'e':
		usage_check(event_list_parse(&request->events, argument));
		return 0;
	case 'd':
		request->detailed = true;
		return 0;
	case 'r':
		request->runs = usage_number("-r", argument, 1, INT32_MAX);
		return 0;
	case 'I':
		request->interval = usage_number("-I", argument, 1, INT32_MAX) * NSEC_PER_MSEC;
		return 0;
	case 'x':
		if (!*argument)
			usage_fail("-x needs a separator, such as -x,");
		request->style.separator = strcmp(argument, "\\t") ? argument : "\t";
		return 0;
	case OPT_JSON:
		request->style.json = true;
		return 0;
	case 'o':
		request->output = argument;
		return 0;
	case ARGP_KEY_END:
		complete_request(request);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "event", 'e', "LIST", 0, "Events to count instead of the usual ones" },
	{ "detailed", 'd', NULL, 0, "Also count cache loads and misses" },
	{ "repeat", 'r', "N", 0, "Run the command N times; show means and their spread" },
	{ "interval-print", 'I', "MS", 0, "Print the counts of each interval" },
	{ "field-separator", 'x', "SEP", 0, "Print CSV" },
	{ "json", OPT_JSON, NULL, 0, "Print JSON" },
	{ "output", 'o', "FILE", 0, "Where to print (default stderr; - for stdout)" },
	{ 0 },
};

static const struct argp argp = {
	options, parse_option, "[--] [COMMAND [ARGUMENT...]]",
	"Count events in a command, running processes or the whole machine.",
	(const struct argp_child[]){ { &target_argp }, { 0 } }
};

struct measurement {
	struct stat_request *request;
	struct counts counts;
	struct output output;
	FILE *out;
	int write_error; /* an errno */
	struct run run;
	struct counters counters;
	u64 began_at, read_at; /* 0 while the delay lasts */
};

static double seconds(u64 nanoseconds)
{
	return (double)nanoseconds / NSEC_PER_SEC;
}

static void flush(struct measurement *job)
{
	if (fflush(job->out) || ferror(job->out))
		job->write_error = errno;
	clearerr(job->out);
}

static void take_reading(struct measurement *job)
{
	u64 now = clock_now(CLOCK_MONOTONIC), since = EXCHANGE(job->read_at, now);

	counts_read(&job->counts, &job->counters);
	mean_add(&job->counts.elapsed, seconds(now - since));
	if (!job->request->interval)
		return;
	stat_print_interval(&job->counts, seconds(now - job->began_at), since == job->began_at,
			    &job->request->style, job->out);
	flush(job);
	counts_clear(&job->counts);
}

static void begin_counting(struct measurement *job)
{
	job->began_at = job->read_at = clock_now(CLOCK_MONOTONIC);
	if (!job->counters.starts_at_exec)
		counters_enable(&job->counters);
}

/* Takes a reading if an interval has ended. Returns the milliseconds until the next one does. */
static u64 keep_intervals(struct measurement *job)
{
	u64 interval = job->request->interval, elapsed = clock_now(CLOCK_MONOTONIC) - job->began_at;

	if (!interval || !job->began_at)
		return INT32_MAX;
	if (elapsed / interval > (job->read_at - job->began_at) / interval)
		take_reading(job);
	return (interval - elapsed % interval - 1) / NSEC_PER_MSEC + 1;
}

static void count_until_over(struct measurement *job)
{
	u64 most = target_has_tasks(&job->request->target) ? EXIT_CHECK_MS : INT32_MAX;

	for (enum run_state state; (state = run_poll(&job->run)) != RUN_OVER;) {
		if (state == RUN_MEASURING && !job->began_at)
			begin_counting(job);

		u64 next = keep_intervals(job);

		if (job->write_error)
			return;
		poll(&(struct pollfd){ signals_wakeup_fd(), POLLIN }, 1,
		     run_timeout(&job->run, (int)MIN(next, job->began_at ? most : EXIT_CHECK_MS)));
	}
	if (job->began_at)
		take_reading(job);
	else
		log_note("the run ended before the delay did, so nothing was counted");
}

static void add_usage(struct counts *counts, const struct rusage *usage)
{
	mean_add(&counts->user,
		 (double)usage->ru_utime.tv_sec + (double)usage->ru_utime.tv_usec / 1e6);
	mean_add(&counts->system,
		 (double)usage->ru_stime.tv_sec + (double)usage->ru_stime.tv_usec / 1e6);
}

static struct error *count_one_run(struct measurement *job)
{
	const struct target *target = &job->request->target;

	job->began_at = 0;
	counts_rewind(&job->counts);
	run_init(&job->run, target);
	TRY(run_prepare(&job->run, (struct run_streams){ -1, -1, -1 }));
	TRY(counters_open(&job->counters, &job->request->events,
			  &(struct counters_options){ target, job->run.workload }));
	if (!target->delay)
		begin_counting(job);
	TRY(run_start(&job->run));
	/* Intervals are there to be read as they come. */
	if (job->request->interval)
		TRY(output_publish(&job->output));
	count_until_over(job);
	run_reap(&job->run);
	if (job->run.exited && job->counters.starts_at_exec)
		add_usage(&job->counts, &job->run.usage);
	return NULL;
}

static int count(struct measurement *job)
{
	struct stat_request *request = job->request;
	struct error *err =
		target_check(&request->target) ?: output_open(&job->output, request->output, 0666);
	int status = 0;

	if (err)
		return log_error(err);
	job->out = request->output ? job->output.stream : stderr;
	for (u64 i = 0; i < request->runs && !signals_interrupted(); i++) {
		int failure = log_error(count_one_run(job)), cannot_run = job->run.status;

		counters_close(&job->counters);
		if (job->write_error)
			run_wait_out(&job->run);
		int ended_with = run_finish(&job->run);

		if (failure)
			return cannot_run ?: failure;
		status = status ?: ended_with;
	}
	if (!request->interval)
		stat_print_totals(&job->counts, &request->target, &request->style, job->out);
	flush(job);
	errno = job->write_error;
	if (errno && errno != EPIPE)
		return log_error(error_errno("cannot write the counts"));
	return log_error(output_commit(&job->output)) ?: status;
}

static int run(const struct command *command, int argc, char **argv)
{
	struct stat_request request = { .runs = 1 };
	struct measurement job = { &request };

	command_parse(command, argc, argv, &request);
	counts_init(&job.counts, &request.events, &request.target);

	int status = count(&job);

	output_drop(&job.output);
	counts_free(&job.counts);
	target_free(&request.target);
	event_list_free(&request.events);
	return status;
}

const struct command stat_command = { "stat", "Count events while a program runs", &argp, run };
