/* Options that say what to watch, and how to sample it. */
#include "cmd/options.h"

#include <ctype.h>
#include <unistd.h>

#include "util/base/text.h"
#include "util/events/refusal.h"

enum {
	OPT_DURATION = LONG_ONLY,
	OPT_NO_INHERIT,
	OPT_CALL_GRAPH,
	OPT_UNWINDER
};
enum {
	GROUP_TARGET = 5,
	GROUP_SAMPLING
};

/* pgrep and pidof separate them with white space. */
static void parse_task_ids(const char *option, const char *text, u32_vec *ids)
{
	AUTO_FREE char *list = xstrdup(text);

	for (char *at = list; *at; at++)
		if (isspace((u8)*at))
			*at = ',';
	usage_numbers(option, list, ids);
}

static error_t parse_target(int key, char *argument, struct argp_state *state)
{
	struct target *target = state->input;

	switch (key) {
	case 'p':
		parse_task_ids("-p", argument, &target->pids);
		return 0;
	case 't':
		parse_task_ids("-t", argument, &target->tids);
		return 0;
	case 'C':
		usage_numbers("-C", argument, &target->cpus);
		return 0;
	case 'a':
		target->all_cpus = true;
		return 0;
	case 'G':
		text_split(argument, &target->strings, &target->cgroups);
		return 0;
	case 'D':
		target->delay = usage_number("-D", argument, 0, INT32_MAX) * NSEC_PER_MSEC;
		return 0;
	case OPT_DURATION:
		target->duration =
			(u64)(usage_decimal("--duration", argument, 0.001, 1e9) * NSEC_PER_SEC);
		return 0;
	case OPT_NO_INHERIT:
		target->no_inherit = true;
		return 0;
	case ARGP_KEY_ARG:
		/* As from -p $(pgrep nginx), where the shell has split the list into words. */
		if (target_has_tasks(target) && !state->quoted &&
		    !argument[strspn(argument, "0123456789")]) {
			parse_task_ids("-p", argument,
				       target->pids.len ? &target->pids : &target->tids);
			return 0;
		}
		target->command = state->argv + state->next - 1;
		state->next = state->argc;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option target_options[] = {
	{ NULL, 0, NULL, 0, "What to watch:", GROUP_TARGET },
	{ "pid", 'p', "LIST", 0, "Running processes, with their threads and descendants" },
	{ "tid", 't', "LIST", 0, "Running threads" },
	{ "no-inherit", OPT_NO_INHERIT, NULL, 0, "Leave out child processes" },
	{ "all-cpus", 'a', NULL, 0, "The whole machine" },
	{ "cpu", 'C', "LIST", 0, "These CPUs" },
	{ "cgroup", 'G', "LIST", 0, "Whatever runs in these cgroups" },
	{ "delay", 'D', "MS", 0, "Start after this many milliseconds" },
	{ "duration", OPT_DURATION, "SECS", 0, "Stop after this many seconds" },
	{ 0 },
};

const struct argp target_argp = { target_options, parse_target };

/* Pages, or bytes with a unit; rounded up to a power of two. */
static size_t parse_ring_size(const char *text)
{
	static const char units[] = "BKMG";
	AUTO_FREE char *number = xstrdup(text);
	size_t length = strlen(number), size = getpagesize();
	const char *unit = length > 1 && !starts_with(text, "0x")
				   ? strchr(units, toupper((u8)number[length - 1]))
				   : NULL;
	u64 scale = unit ? BIT(10 * (unit - units)) : size;

	number[length - !!unit] = '\0';
	for (u64 wanted = usage_number("-m", number, 1, BIT(30) / scale) * scale; size < wanted;)
		size *= 2;
	return size;
}

static void parse_call_graph(const char *text, struct sampling *sampling)
{
	static const char *const modes[] = { "dwarf", "fp", "raw", "none" };
	const char *comma = strchrnul(text, ',');
	AUTO_FREE char *mode = xstrndup(text, comma - text);

	sampling->call_graph = usage_choice("call-graph mode", mode, modes, ARRAY_SIZE(modes));
	if (*comma && sampling->call_graph != CALL_GRAPH_DWARF &&
	    sampling->call_graph != CALL_GRAPH_RAW)
		usage_fail("only dwarf and raw take a size");
	sampling->dump_size =
		*comma ? ALIGN_UP(usage_number("the stack size", comma + 1, 8, 65528), 8) : 0;
}

static error_t parse_sampling(int key, char *argument, struct argp_state *state)
{
	struct sampling_request *request = state->input;
	struct sampling *sampling = &request->sampling;

	switch (key) {
	case 'e':
		usage_check(event_list_parse(&request->events, argument));
		return 0;
	case 'F':
		sampling->frequency = strcasecmp(argument, "max")
					      ? usage_number("-F", argument, 1, INT32_MAX)
					      : perf_event_max_rate();
		return 0;
	case 'c':
		sampling->period = usage_number("-c", argument, 1, INT64_MAX);
		return 0;
	case 'm':
		sampling->ring_size = parse_ring_size(argument);
		return 0;
	case 'g':
		return 0;
	case OPT_CALL_GRAPH:
		parse_call_graph(argument, sampling);
		return 0;
	case OPT_UNWINDER:
		request->force_libunwind = usage_unwinder(argument);
		return 0;
	case ARGP_KEY_END:
		if (sampling->frequency && sampling->period)
			usage_fail(
				"-F and -c cannot be combined: one sets a rate, the other a period");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option sampling_options[] = {
	{ NULL, 0, NULL, 0, "How to sample:", GROUP_SAMPLING },
	{ "event", 'e', "LIST", 0, "Events (default cpu-clock; cycles for whole CPUs)" },
	{ "freq", 'F', "HZ", 0, "Samples a second, or max (default 999)" },
	{ "count", 'c', "N", 0, "Sample every Nth event instead" },
	{ "mmap-pages", 'm', "SIZE", 0, "Each CPU's ring, in pages or with K or M" },
	{ NULL, 'g', NULL, 0, "Record stacks (the default)" },
	{ "call-graph", OPT_CALL_GRAPH, "MODE", 0,
	  "dwarf[,SIZE] (the default), fp, raw[,SIZE] or none" },
	{ "unwinder", OPT_UNWINDER, "NAME", 0, "mprof (the default) or libunwind" },
	{ 0 },
};

const struct argp sampling_argp = { sampling_options, parse_sampling };

bool usage_unwinder(const char *name)
{
	return usage_choice("unwinder", name, (const char *[]){ "mprof", "libunwind" }, 2);
}
