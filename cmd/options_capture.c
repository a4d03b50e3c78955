/* Options that say what to watch, and how to sample it. */
#include <ctype.h>
#include <unistd.h>

#include "cmd/from_perf.h"
#include "cmd/shared_options.h"
#include "util/base/text.h"
#include "util/events/refusal.h"

/* White space separates them too, as in the output of pgrep and pidof. */
static void add_task_ids(const char *option, const char *text, u32_vec *ids)
{
	AUTO_FREE char *list = xstrdup(text);

	for (char *at = list; *at; at++)
		if (isspace((u8)*at))
			*at = ',';
	usage_numbers(option, list, ids);
}

static void store_task_ids(const struct option_row *row, const char *value)
{
	add_task_ids((char[]){ '-', row->letter, '\0' }, value, row->context);
}

/* In "-p $(pgrep nginx)" the shell splits the list, so all but the first id are operands. */
static bool take_task_id(void *context, const char *word)
{
	struct target *target = context;

	if (!target_has_tasks(target) || word[strspn(word, "0123456789")])
		return false;
	add_task_ids("-p", word, target->pids.len ? &target->pids : &target->tids);
	return true;
}

void options_add_target(struct option_table *table, struct target *target)
{
	const struct option_row rows[] = {
		{ 'p', "pid", "LIST", "Running processes, with their threads and descendants",
		  CALL_ON(store_task_ids, &target->pids) },
		{ 't', "tid", "LIST", "Running threads", CALL_ON(store_task_ids, &target->tids) },
		{ 'i', "no-inherit", NULL, "Leave out child processes", SET(&target->no_inherit) },
		{ 'a', "all-cpus", NULL, "The whole machine", SET(&target->all_cpus) },
		{ 'C', "cpu", "LIST", "These CPUs", NUMBER_LIST(&target->cpus) },
		{ 'G', "cgroup", "LIST", "Whatever runs in these cgroups",
		  NAME_LIST(&target->cgroups, &target->strings) },
		{ 'D', "delay", "MS", "Start after this many milliseconds",
		  MILLISECONDS(&target->delay, 0, INT32_MAX) },
		{ 0, "duration", "SECS", "Stop after this many seconds",
		  SECONDS(&target->duration, 0.001, 1e9) },
	};

	options_add(table, HEADING_TARGET, rows);
	table->take_operand = take_task_id;
	table->operand_context = target;
	table->workload = &target->command;
}

void store_events(const struct option_row *row, const char *value)
{
	/* Some kernels lack the tracepoints of perf's recipes. */
	usage_check(from_perf_explain(event_list_parse(row->context, value), "record", value));
}

static void store_filter(const struct option_row *row, const char *value)
{
	struct event_list *events = row->context;

	if (!events->specs.len)
		usage_fail("--filter must follow the -e that it is for");
	for (size_t i = events->latest; i < events->specs.len; i++) {
		struct event_spec *spec = &events->specs.items[i];

		if (spec->attr.type != PERF_TYPE_TRACEPOINT)
			usage_fail("--filter is for tracepoints, and %s is not one", spec->name);
		spec->filter = spec->filter ? arena_printf(&events->arena, "(%s) && (%s)",
							   spec->filter, value)
					    : value;
	}
}

static void limit_mode(const char **chosen, const char *modifier)
{
	if (*chosen && strcmp(*chosen, modifier))
		usage_fail("the events cannot be limited to both user and kernel code");
	*chosen = modifier;
}

void store_only_user(const struct option_row *row, const char *value)
{
	limit_mode(row->context, "u");
}

void store_only_kernel(const struct option_row *row, const char *value)
{
	limit_mode(row->context, "k");
}

void options_add_event_limits(struct option_table *table, struct event_list *events,
			      const char **modifier)
{
	const struct option_row rows[] = {
		{ 0, "filter", "TEST", "Only the hits of the last -e's tracepoints that pass",
		  CALL_ON(store_filter, events) },
		{ 0, "all-user", NULL, "Only user code", CALL_ON(store_only_user, modifier) },
		{ 0, "all-kernel", NULL, "Only the kernel", CALL_ON(store_only_kernel, modifier) },
	};

	options_add(table, HEADING_TARGET, rows);
}

static void store_frequency(const struct option_row *row, const char *value)
{
	struct sampling *sampling = row->context;

	if (!strcasecmp(value, "max"))
		sampling->frequency = perf_event_max_rate();
	else
		sampling->frequency = usage_number("-F", value, 1, INT32_MAX);
}

static void store_period(const struct option_row *row, const char *value)
{
	struct sampling *sampling = row->context;

	sampling->period = usage_number("-c", value, 1, INT64_MAX);
}

/* The value is in pages, or in the unit that it ends with. It is rounded up to a power of two. */
static void store_ring_size(const struct option_row *row, const char *value)
{
	static const char units[] = "BKMG";
	struct sampling *sampling = row->context;
	AUTO_FREE char *number = xstrdup(value);
	size_t length = strlen(number);
	const char *unit = NULL;
	u64 scale = getpagesize();

	if (length > 1 && !starts_with(number, "0x"))
		unit = strchr(units, toupper((u8)number[length - 1]));
	if (unit) {
		scale = BIT(10 * (unit - units));
		number[length - 1] = '\0';
	}

	u64 wanted = usage_number("-m", number, 1, BIT(30) / scale) * scale;

	sampling->ring_size = getpagesize();
	while (sampling->ring_size < wanted)
		sampling->ring_size *= 2;
}

static void store_call_graph(const struct option_row *row, const char *value)
{
	static const char *const modes[] = { "dwarf", "fp", "raw", "none", NULL };
	struct sampling *sampling = row->context;
	const char *comma = strchrnul(value, ',');
	AUTO_FREE char *mode = xstrndup(value, comma - value);

	sampling->call_graph = usage_choice("call-graph mode", mode, modes);
	sampling->dump_size = 0;
	if (!*comma)
		return;
	if (sampling->call_graph != CALL_GRAPH_DWARF && sampling->call_graph != CALL_GRAPH_RAW)
		usage_fail("only dwarf and raw take a size");
	sampling->dump_size = ALIGN_UP(usage_number("the stack size", comma + 1, 8, 65528), 8);
}

void store_unwinder(const struct option_row *row, const char *value)
{
	*row->flag =
		usage_choice("unwinder", value, (const char *[]){ "mprof", "libunwind", NULL });
}

void store_compression(const struct option_row *row, const char *value)
{
	int *level = row->context;

	*level = value ? (int)usage_number("-z", value, 1, 22) : 1;
}

static void check_sampling(void *context)
{
	const struct sampling_request *request = context;
	const struct sampling *sampling = &request->sampling;

	vec_foreach(spec, &request->events.specs)
		if (spec->timer)
			usage_fail("%s cannot be sampled; it is for 'mprof stat'", spec->name);
	if (sampling->off_cpu && sampling->modifier)
		usage_fail("--off-cpu cannot be limited to user or kernel code");
	if (sampling->off_cpu && sampling->call_graph == CALL_GRAPH_RAW)
		usage_fail("--off-cpu cannot be combined with --call-graph raw");
	if (sampling->frequency && sampling->period)
		usage_fail("-F and -c cannot be combined: one sets a rate, the other a period");
}

void options_add_sampling(struct option_table *table, struct sampling_request *request)
{
	struct sampling *sampling = &request->sampling;
	const struct option_row rows[] = {
		{ 'e', "event", "LIST", "Events (default cpu-clock; cycles for whole CPUs)",
		  EVENT_LIST(&request->events) },
		{ 'F', "freq", "HZ", "Samples a second, or max (default 999)",
		  CALL_ON(store_frequency, sampling) },
		{ 'c', "count", "N", "Sample every Nth event instead",
		  CALL_ON(store_period, sampling) },
		{ 'm', "mmap-pages", "SIZE", "Each CPU's ring, in pages or with K or M",
		  CALL_ON(store_ring_size, sampling) },
		{ 'g', NULL, NULL, "Record stacks (the default)" },
		{ 0, "call-graph", "MODE", "dwarf[,SIZE] (the default), fp, raw[,SIZE] or none",
		  CALL_ON(store_call_graph, sampling) },
		{ 0, "off-cpu", NULL, "Also record where threads wait, and for how long",
		  SET(&sampling->off_cpu) },
		{ 0, "no-bpf", NULL, "Do without the BPF helper, which copies deep stacks",
		  SET(&sampling->no_bpf) },
		ROW_UNWINDER(&request->force_libunwind),
	};

	options_add(table, HEADING_SAMPLING, rows);
	options_add_event_limits(table, &request->events, &sampling->modifier);
	options_finish_with(table, check_sampling, request);
}
