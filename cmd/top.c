/* mprof top: samples a target, and shows a profile that updates as it runs. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cmd/shared_options.h"
#include "ui/stdio/report.h"
#include "ui/tui/browser.h"
#include "util/base/proc.h"
#include "util/base/text.h"
#include "util/events/refusal.h"

static struct {
	struct target target;
	struct sampling_request how;
	struct live_profile_options live;
	struct browser_options browser;
	struct report_style style;
	struct filter filter;
	u64 entries;
	bool stdio;
	bool own_processes; /* are the target, as none was given */
} request = {
	.live = { .profile.search.offline = true,
		  .interval = NSEC_PER_SEC,
		  .half_life = 5 * NSEC_PER_SEC },
	.entries = 20,
};

static void add_options(struct option_table *table)
{
	struct live_profile_options *live = &request.live;
	struct filter *filter = &request.filter;
	const struct option_row rows[] = {
		{ 0, "stdio", NULL, "Print a table at each update, even on a terminal",
		  SET(&request.stdio) },
		ROW_TUI(&request.stdio),
		{ 's', "sort", "KEYS", "Group rows as report does (default pool,dso,sym)",
		  SORT_KEYS(&request.browser.keys) },
		{ 'd', "interval", "SECS", "Time between updates (default 1)",
		  SECONDS(&live->interval, 0.1, 30) },
		{ 0, "half-life", "SECS",
		  "Time in which a sample loses half its weight (default 5; 0 for never)",
		  SECONDS(&live->half_life, 0, 3600) },
		ROW_MAX_STACK(&live->profile.max_stack),
		{ 'E', "entries", "N", "Rows in each printed table (default 20)",
		  NUMBER(&request.entries, 1, INT32_MAX) },
		{ 0, "no-inline", NULL, "Fold inlined functions into their callers",
		  SET(&live->profile.no_inline) },
	};
	const struct option_row filters[] = {
		{ 'K', "hide_kernel_symbols", NULL, "The same as --all-user",
		  CALL_ON(store_only_user, &request.how.sampling.modifier) },
		{ 'U', "hide_user_symbols", NULL, "The same as --all-kernel",
		  CALL_ON(store_only_kernel, &request.how.sampling.modifier) },
		{ 0, "comms", "LIST", "Only threads with these names",
		  NAME_LIST(&filter->comms, &filter->strings) },
		{ 0, "dsos", "LIST", "Only samples taken in these binaries",
		  NAME_LIST(&filter->dsos, &filter->strings) },
		{ 0, "symbols", "LIST", "Only samples taken in these functions",
		  CALL_ON(store_symbols, filter) },
	};

	options_add(table, HEADING_COMMAND, rows);
	options_add_table(table, &request.style);
	options_add(table, HEADING_FILTERS, filters);
	options_add_folding(table, &live->profile.folding, &filter->strings);
	live->profile.folding.wait_kernel = true;
	options_add_target(table, &request.target);
	options_add_sampling(table, &request.how);
	options_add_search(table, &live->profile.search);
	options_add_demangling(table);
	options_add_annotation(table, &request.browser.annotated);
}

static bool may_watch_machine(void)
{
	AUTO_VEC u32_vec cpus = target_cpus(&(struct target){ 0 });
	struct perf_event_attr attr = dummy_attr();
	AUTO_CLOSE int fd = cpus.len ? perf_event_open(&attr, -1, (int)cpus.items[0], -1, 0) : -1;

	return fd >= 0;
}

/* With no target, watches the whole machine if that is allowed, or else the user's processes. */
static void complete_target(struct target *target)
{
	AUTO_VEC u32_vec pids = { 0 };

	if (target->command || target_has_tasks(target) || target_is_machine(target))
		return;
	if (may_watch_machine()) {
		target->all_cpus = true;
		return;
	}
	proc_list_processes(&pids);
	vec_foreach(pid, &pids)
		if (proc_is_own(*pid))
			vec_push(&target->pids, *pid);
	target->best_effort = true;
	request.own_processes = true;
}

static const char *title_of(struct target *target)
{
	const char *others = target->pids.len + target->tids.len > 1 ? " and others" : "";

	if (request.own_processes)
		return "your processes";
	if (target->pids.len)
		return arena_printf(&target->strings, "process %u%s", target->pids.items[0],
				    others);
	if (target->tids.len)
		return arena_printf(&target->strings, "thread %u%s", target->tids.items[0], others);
	if (target->cgroups.len)
		return target->cgroups.items[0];
	if (target->cpus.len)
		return "chosen CPUs";
	return target->all_cpus ? "whole machine" : path_base(*target->command);
}

static void print_tables(struct live_profile *live)
{
	struct profile *profile = live_profile_profile(live);
	struct report_style style = request.style;

	style.width = stdio_width(stdout);
	style.most_rows = request.entries;
	while (live_profile_state(live) != LIVE_ENDED && !ferror(stdout)) {
		struct selection selection = { 0 };

		live_profile_await(live);
		live_profile_advance(live, &selection);

		AUTO_VEC metric_vec metrics = metrics_of(profile, true);
		AUTO(graph_drop)
		struct graph *graph =
			graph_new(profile, &request.browser.keys, &profile->options.folding);

		style.decayed = selection.half_life;
		vec_foreach(metric, &metrics) {
			selection.metric = metric;
			graph_weigh(graph, &selection);
			stdio_table(graph, metric, &style, stdout);
			putchar('\n');
		}
		fflush(stdout);
	}
}

static int sample_and_show(void)
{
	bool browse = !request.stdio && browser_is_usable();
	AUTO_CLOSE int nowhere = browse ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
	AUTO(capture_drop) struct capture *capture = NULL;
	struct error *err = capture_open(
		&(struct capture_options){ &request.target, &request.how.events,
					   request.how.sampling, &request.live.profile.search,
					   .streams = { nowhere, nowhere, nowhere },
					   .cpu_time_interval = request.live.interval },
		&capture);

	if (err)
		return log_error(err);
	err = capture_start(capture);
	if (err) {
		log_error(err);
		return capture_finish(capture) ?: 1;
	}

	struct live_profile *live = live_profile_start(capture, &request.live);

	if (browse)
		browse_live_profile(live, &request.browser);
	else
		print_tables(live);

	int cause = errno;
	int status = log_error(live_profile_finish(live));

	if (ferror(stdout))
		capture_wait_out(capture);
	errno = cause; /* of a failed write, which is reported last */
	return status;
}

static int run(void)
{
	if (!request.browser.keys.len)
		request.browser.keys = SORT_KEYS_USUAL;
	sort_keys_request(&request.browser.keys, &request.live.profile);
	request.how.sampling.arguments = request.live.profile.by_cmdline;
	request.live.profile.force_libunwind = request.how.force_libunwind;
	if (filter_narrows(&request.filter))
		request.live.profile.filter = &request.filter;
	request.browser.table = request.style.table;
	request.browser.show_samples = request.style.show_samples;
	complete_target(&request.target);
	request.browser.title = title_of(&request.target);
	return sample_and_show();
}

const struct command top_command = {
	.name = "top",
	.summary = "Show where time is going now",
	.operands = "[--] [COMMAND [ARGUMENT...]]",
	.description =
		"Show where time is going now. With no target: on the whole machine where that is allowed, "
		"else in your own processes.",
	.add_options = add_options,
	.run = run,
};
