/* mprof stat: counts events while a target runs, and prints the counts at intervals or at the end.
 */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "cmd/from_perf.h"
#include "cmd/shared_options.h"
#include "ui/stdio/stat.h"
#include "util/base/file.h"
#include "util/workload/signals.h"

#define USUAL_EVENTS \
	"context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

/* Each -d adds a line of these. */
static const char *const detailed_events[] = {
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

/* No signal tells when a process that is not our child exits, so we look this often. */
enum {
	EXIT_CHECK_MS = 10
};

static struct {
	struct target target;
	struct event_list events;
	struct stat_style style;
	enum count_split split;
	const char *output, *modifier;
	u64 runs, interval, most_intervals;
	size_t detail;
	bool no_counters, sync, append;
} request = { .runs = 1 };

static void store_separator(const struct option_row *row, const char *value)
{
	if (!*value)
		usage_fail("-x needs a separator, such as -x,");
	request.style.separator = strcmp(value, "\\t") ? value : "\t";
}

static void store_detail(const struct option_row *row, const char *value)
{
	request.detail++;
}

static void add_options(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 'e', "event", "LIST", "Events to count instead of the usual ones",
		  EVENT_LIST(&request.events) },
		{ 'd', "detailed", NULL,
		  "Also count cache loads and misses; up to three times for more",
		  CALL(store_detail) },
		{ 'n', "null", NULL, "Count nothing, and only time the run",
		  SET(&request.no_counters) },
		{ 0, "per-thread", NULL, "Count each thread of -p or -t apart",
		  SET_ENUM(&request.split, SPLIT_BY_THREAD) },
		{ 'A', "no-aggr", NULL, "Count each CPU of -a, -C or -G apart",
		  SET_ENUM(&request.split, SPLIT_BY_CPU) },
		{ 'S', "sync", NULL, "Write cached data to disk before each run",
		  SET(&request.sync) },
		{ 0, "timeout", "MS", "--duration, in milliseconds",
		  MILLISECONDS(&request.target.duration, 1, INT32_MAX) },
		{ 'r', "repeat", "N", "Run the command N times; show means and their spread",
		  NUMBER(&request.runs, 1, INT32_MAX) },
		{ 0, "table", NULL, "Also show each run's time", SET(&request.style.each_run) },
		{ 'I', "interval-print", "MS", "Print the counts of each interval",
		  MILLISECONDS(&request.interval, 1, INT32_MAX) },
		{ 0, "interval-count", "N", "Stop after N intervals",
		  NUMBER(&request.most_intervals, 1, INT32_MAX) },
		{ 'B', "big-num", NULL, "Put commas between thousands (the default)",
		  CLEAR(&request.style.plain_numbers) },
		{ 0, "no-big-num", NULL, "Put no commas between thousands",
		  SET(&request.style.plain_numbers) },
		{ 'x', "field-separator", "SEP", "Print CSV", CALL(store_separator) },
		{ 0, "json", NULL, "Print JSON", SET(&request.style.json) },
		{ 'o', "output", "FILE", "Where to print (default stderr; - for stdout)",
		  TEXT(&request.output) },
		{ 0, "append", NULL, "Add to the file of -o", SET(&request.append) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_target(table, &request.target);
	options_add_event_limits(table, &request.events, &request.modifier);
}

static void complete_events(void)
{
	struct event_list *events = &request.events;

	if (request.no_counters && (events->specs.len || request.detail))
		usage_fail("-n counts no events, so it cannot be combined with -e or -d");
	if (!events->specs.len && !request.no_counters)
		usage_check(event_list_parse(events, target_is_machine(&request.target)
							     ? "cpu-clock," USUAL_EVENTS
							     : "task-clock," USUAL_EVENTS));
	for (size_t i = 0; i < request.detail && i < ARRAY_SIZE(detailed_events); i++)
		usage_check(event_list_parse(events, detailed_events[i]));
	if (request.modifier)
		usage_check(event_list_restrict(events, request.modifier));
}

static void complete_request(void)
{
	const struct target *target = &request.target;

	if (request.runs > 1 && (request.interval || !request.target.command))
		usage_fail("-r needs a command to repeat, and cannot be combined with -I");
	if (request.style.json && request.style.separator)
		usage_fail("--json and -x cannot be combined");
	if (request.split == SPLIT_BY_THREAD && !target_has_tasks(target))
		usage_fail("--per-thread needs running threads, named with -p or -t");
	if (request.split == SPLIT_BY_CPU && !target_is_machine(target) && !target->cpus.len)
		usage_fail("-A needs -a, -C or -G");
	if (request.most_intervals && !request.interval)
		usage_fail("--interval-count needs -I");
	if (request.style.each_run &&
	    (request.runs < 2 || request.style.json || request.style.separator))
		usage_fail("--table needs -r, and cannot be combined with --json or -x");
	if (request.append && !request.output)
		usage_fail("--append needs a file, named with -o");
	complete_events();
}

struct measurement {
	struct counts counts;
	struct output output;
	FILE *out;
	int write_error; /* an errno */
	struct run run;
	struct counters counters;
	bool counting; /* the delay is over */
	u64 began_at, read_at;
	u64 intervals; /* printed so far */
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
	u64 now = clock_now(CLOCK_MONOTONIC), since = job->read_at;

	job->read_at = now;
	counts_read(&job->counts, &job->counters);
	counts_add_time(&job->counts, TIMER_ELAPSED, seconds(now - since));
	if (!request.interval)
		return;
	stat_print_interval(&job->counts, seconds(now - job->began_at), !job->intervals++,
			    &request.style, job->out);
	flush(job);
	counts_clear(&job->counts);
}

static void begin_counting(struct measurement *job)
{
	job->counting = true;
	job->began_at = job->read_at = clock_now(CLOCK_MONOTONIC);
	if (!job->counters.starts_at_exec)
		counters_enable(&job->counters);
}

/* Takes a reading if an interval has ended. Returns the milliseconds until the next one does. */
static u64 keep_intervals(struct measurement *job)
{
	u64 interval = request.interval, elapsed = clock_now(CLOCK_MONOTONIC) - job->began_at;

	if (!interval || !job->counting)
		return INT32_MAX;
	if (elapsed / interval > (job->read_at - job->began_at) / interval)
		take_reading(job);
	return (interval - elapsed % interval - 1) / NSEC_PER_MSEC + 1;
}

/* If so, the command runs on without being counted. */
static bool ends_early(const struct measurement *job)
{
	return job->write_error ||
	       (request.most_intervals && job->intervals == request.most_intervals);
}

static void count_until_over(struct measurement *job)
{
	u64 most = target_has_tasks(&request.target) ? EXIT_CHECK_MS : INT32_MAX;

	for (enum run_state state = run_poll(&job->run); state != RUN_OVER;
	     state = run_poll(&job->run)) {
		if (state == RUN_MEASURING && !job->counting)
			begin_counting(job);

		u64 next = keep_intervals(job);

		if (ends_early(job))
			return;
		poll(&(struct pollfd){ signals_wakeup_fd(), POLLIN }, 1,
		     run_timeout(&job->run, (int)MIN(next, job->counting ? most : EXIT_CHECK_MS)));
	}
	if (job->counting)
		take_reading(job);
	else
		log_note("the run ended before the delay did, so nothing was counted");
}

static void add_usage(struct counts *counts, const struct rusage *usage)
{
	counts_add_time(counts, TIMER_USER,
			(double)usage->ru_utime.tv_sec + (double)usage->ru_utime.tv_usec / 1e6);
	counts_add_time(counts, TIMER_SYSTEM,
			(double)usage->ru_stime.tv_sec + (double)usage->ru_stime.tv_usec / 1e6);
}

static struct error *count_one_run(struct measurement *job)
{
	const struct target *target = &request.target;

	job->counting = false;
	if (request.sync)
		sync();
	run_init(&job->run, target);
	TRY(run_prepare(&job->run, (struct run_streams){ -1, -1, -1 }));
	TRY(counters_open(&job->counters, &request.events,
			  &(struct counters_options){ target, job->run.workload }));
	counts_rewind(&job->counts, &job->counters);
	if (!target->delay)
		begin_counting(job);
	TRY(from_perf_explain(run_start(&job->run), "stat",
			      target->command ? *target->command : ""));
	/* Intervals are there to be read as they come. */
	if (request.interval)
		TRY(output_publish(&job->output));
	count_until_over(job);
	run_reap(&job->run);
	if (job->run.exited && job->counters.starts_at_exec)
		add_usage(&job->counts, &job->run.usage);
	return NULL;
}

static struct error *open_output(struct output *output)
{
	if (!request.append || !strcmp(request.output, "-"))
		return output_open(output, request.output, 0666);
	output->stream = fopen(request.output, "ae");
	output->path = xstrdup(request.output);
	return output->stream ? NULL : error_errno("cannot write %s", request.output);
}

static int count(struct measurement *job)
{
	struct error *err = target_check(&request.target);
	int status = 0;

	if (!err)
		err = open_output(&job->output);
	if (err)
		return log_error(err);
	job->out = request.output ? job->output.stream : stderr;
	for (u64 i = 0; i < request.runs && !signals_interrupted(); i++) {
		int failure = log_error(count_one_run(job));
		int cannot_run = job->run.status; /* 126 or 127, if exec failed */

		counters_close(&job->counters);
		if (ends_early(job))
			run_wait_out(&job->run);
		int ended_with = run_finish(&job->run);

		if (failure)
			return cannot_run ?: failure;
		if (!status)
			status = ended_with;
	}
	if (!request.interval)
		stat_print_totals(&job->counts, &request.target, &request.style, job->out);
	flush(job);
	errno = job->write_error;
	if (errno && errno != EPIPE)
		return log_error(error_errno("cannot write the counts"));
	return log_error(output_commit(&job->output)) ?: status;
}

static int run(void)
{
	struct measurement job = { 0 };

	complete_request();
	counts_init(&job.counts, &request.events, &request.target, request.split);

	int status = count(&job);

	output_drop(&job.output);
	counts_free(&job.counts);
	return status;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Count events while a program runs",
	.operands = "[--] [COMMAND [ARGUMENT...]]",
	.description = "Count events in a command, running processes or the whole machine.",
	.add_options = add_options,
	.run = run,
};
