#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/options_annotate.h"
#include "ui/stdio/report.h"
#include "ui/tui/browser.h"
#include "util/base/proc.h"
#include "util/base/text.h"
#include "util/events/refusal.h"

enum {
	OPT_STDIO = LONG_ONLY,
	OPT_HALF_LIFE,
	OPT_NO_INLINE
};

struct top_request {
	struct target target;
	struct sampling_request how;
	struct live_profile_options live;
	struct browser_options browser;
	size_t entries;
	bool stdio;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct top_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->target;
		state->child_inputs[1] = &request->how;
		state->child_inputs[2] = &request->live.profile.search;
		state->child_inputs[3] = &request->browser.annotated;
		return 0;
	case OPT_STDIO:
		request->stdio = true;
		return 0;
	case 's':
		usage_check(sort_keys_parse(argument, &request->browser.keys));
		return 0;
	case 'd':
		request->live.interval =
			(u64)(usage_decimal("-d", argument, 0.1, 30) * NSEC_PER_SEC);
		return 0;
	case OPT_HALF_LIFE:
		request->live.half_life =
			(u64)(usage_decimal("--half-life", argument, 0, 3600) * NSEC_PER_SEC);
		return 0;
	case 'E':
		request->entries = usage_number("-E", argument, 1, INT32_MAX);
		return 0;
	case OPT_NO_INLINE:
		request->live.profile.no_inline = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "stdio", OPT_STDIO, NULL, 0, "Print a table at each update, even on a terminal" },
	{ "sort", 's', "KEYS", 0, "Group rows as report does (default comm,dso,sym)" },
	{ "interval", 'd', "SECS", 0, "Time between updates (default 1)" },
	{ "half-life", OPT_HALF_LIFE, "SECS", 0,
	  "Time in which a sample loses half its weight (default 5; 0 for never)" },
	{ "entries", 'E', "N", 0, "Rows in each printed table (default 20)" },
	{ "no-inline", OPT_NO_INLINE, NULL, 0, "Fold inlined functions into their callers" },
	{ 0 },
};

static const struct argp argp = {
	options, parse_option, "[--] [COMMAND [ARGUMENT...]]",
	"Show where time is going now. With no target: on the whole machine where that is allowed, "
	"else in your own processes.",
	(const struct argp_child[]){
		{ &target_argp }, { &sampling_argp }, { &search_argp }, { &annotated_argp }, { 0 } }
};

static bool may_watch_machine(void)
{
	AUTO_VEC u32_vec cpus = target_cpus(&(struct target){ 0 });
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.exclude_kernel = 1 };
	AUTO_CLOSE int fd = cpus.len ? perf_event_open(&attr, -1, (int)cpus.items[0], -1, 0) : -1;

	return fd >= 0;
}

/* Gives the title for it. */
static const char *complete_target(struct target *target)
{
	AUTO_VEC u32_vec pids = { 0 };
	struct stat status;

	if (target_has_tasks(target))
		return arena_printf(&target->strings, "%s %u%s",
				    target->pids.len ? "process" : "thread",
				    *(target->pids.len ? target->pids.items : target->tids.items),
				    target->pids.len + target->tids.len > 1 ? " and others" : "");
	if (target->command && !target_is_machine(target))
		return path_base(*target->command);
	target->all_cpus |= !target_is_machine(target) && may_watch_machine();
	if (target_is_machine(target))
		return target->cgroups.len ? target->cgroups.items[0]
		       : target->cpus.len  ? "chosen CPUs"
					   : "whole machine";
	proc_list_processes(&pids);
	vec_foreach(pid, &pids)
		if (!stat(arena_printf(&target->strings, "/proc/%u", *pid), &status) &&
		    status.st_uid == geteuid())
			vec_push(&target->pids, *pid);
	target->best_effort = true;
	return "your processes";
}

static void print_tables(struct live_profile *live, const struct top_request *request)
{
	struct profile *profile = live_profile_profile(live);
	struct report_style style = { .width = stdio_width(stdout), .most_rows = request->entries };

	while (live_profile_state(live) != LIVE_ENDED && !ferror(stdout)) {
		struct selection selection = { 0 };

		live_profile_await(live);
		live_profile_advance(live, &selection);

		AUTO_VEC metric_vec metrics = metrics_of(profile, true);
		AUTO(graph_drop)
		struct graph *graph = graph_new(profile, &request->browser.keys, true);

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

static int watch(struct top_request *request)
{
	bool browse = !request->stdio && browser_is_usable();
	AUTO_CLOSE int nowhere = browse ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
	AUTO(capture_drop) struct capture *capture = NULL;
	sigset_t screen_signals;
	struct error *err = capture_open(
		&(struct capture_options){ &request->target, &request->how.events,
					   request->how.sampling, &request->live.profile.search,
					   .streams = { nowhere, nowhere, nowhere },
					   .cpu_time_interval = request->live.interval },
		&capture);

	if (err)
		return log_error(err);
	/* Only the thread that draws may take these. */
	sigemptyset(&screen_signals);
	sigaddset(&screen_signals, SIGTSTP);
	sigaddset(&screen_signals, SIGWINCH);
	pthread_sigmask(SIG_BLOCK, &screen_signals, NULL);
	err = capture_start(capture);
	if (err) {
		log_error(err);
		return capture_finish(capture) ?: 1;
	}

	struct live_profile *live = live_profile_start(capture, &request->live);

	pthread_sigmask(SIG_UNBLOCK, &screen_signals, NULL);
	if (browse)
		browse_live_profile(live, &request->browser);
	else
		print_tables(live, request);
	int cause = errno, status = log_error(live_profile_finish(live));

	if (ferror(stdout))
		capture_wait_out(capture);
	errno = cause; /* of a failed write, which is reported last */
	return status;
}

static int run(const struct command *command, int argc, char **argv)
{
	struct top_request request = {
		.live = { .profile.search.offline = true,
			  .interval = NSEC_PER_SEC,
			  .half_life = 5 * NSEC_PER_SEC },
		.browser.keys = SORT_KEYS_USUAL,
		.entries = 20,
	};

	command_parse(command, argc, argv, &request);
	sort_keys_request(&request.browser.keys, &request.live.profile);
	request.live.profile.force_libunwind = request.how.force_libunwind;
	request.browser.title = complete_target(&request.target);

	int status = watch(&request);

	target_free(&request.target);
	event_list_free(&request.how.events);
	vec_free(&request.browser.annotated.source_dirs);
	return status;
}

const struct command top_command = { "top", "Show where time is going now", &argp, run };
