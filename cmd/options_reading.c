/* Options that say which recording, which samples, and where the binaries are. */
#include "cmd/options.h"

#include <unistd.h>

#include "util/base/text.h"
#include "util/symbols/kernel_symbols.h"

enum {
	OPT_BUILDID_DIR = LONG_ONLY,
	OPT_GUESTMOUNT,
	OPT_GUESTKALLSYMS,
	OPT_GUESTMODULES,
	OPT_GUESTVMLINUX,
	OPT_SYMFS,
	OPT_KALLSYMS,
	OPT_VMLINUX,
	OPT_PID,
	OPT_TID,
	OPT_TIME,
	OPT_HOST,
	OPT_GUEST,
	OPT_FOCUS,
	OPT_IGNORE,
	OPT_NO_INLINE,
	OPT_INLINE
};
enum {
	GROUP_SAMPLES = 10,
	GROUP_BINARIES
};

static error_t parse_search(int key, char *argument, struct argp_state *state)
{
	struct search_options *search = state->input;
	const struct {
		int key;
		const char **value;
	} paths[] = {
		{ OPT_BUILDID_DIR, &search->cache },
		{ OPT_GUESTMOUNT, &search->guestmount },
		{ OPT_GUESTKALLSYMS, &search->guestkallsyms },
		{ OPT_GUESTMODULES, &search->guestmodules },
		{ OPT_GUESTVMLINUX, &search->guestvmlinux },
		{ OPT_SYMFS, &search->symfs },
		{ OPT_KALLSYMS, &search->kallsyms },
		{ OPT_VMLINUX, &search->vmlinux },
		{ 'k', &search->vmlinux },
	};

	if (key == ARGP_KEY_INIT && state->child_inputs)
		state->child_inputs[0] = search;
	if (key == ARGP_KEY_SUCCESS && search->guestmodules)
		kernel_check_module_list(search->guestmodules);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (paths[i].key != key)
			continue;
		if (key != OPT_BUILDID_DIR && access(argument, R_OK))
			usage_check(error_errno("cannot read %s", argument));
		*paths[i].value = argument;
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static const struct argp_option cache_options[] = {
	{ NULL, 0, NULL, 0, "Finding binaries:", GROUP_BINARIES },
	{ "buildid-dir", OPT_BUILDID_DIR, "DIR", 0, "The build-id cache (default ~/.debug)" },
	{ 0 },
};

static const struct argp_option guest_options[] = {
	{ "guestmount", OPT_GUESTMOUNT, "DIR", 0, "Each guest's root, as DIR/PID", GROUP_BINARIES },
	{ "guestkallsyms", OPT_GUESTKALLSYMS, "FILE", 0, "A copy of the guest's /proc/kallsyms" },
	{ "guestmodules", OPT_GUESTMODULES, "FILE", 0, "A copy of the guest's /proc/modules" },
	{ "guestvmlinux", OPT_GUESTVMLINUX, "FILE", 0, "The guest's kernel image" },
	{ 0 },
};

static const struct argp_option symbols_options[] = {
	{ "symfs", OPT_SYMFS, "DIR", 0, "Look for binaries under DIR", GROUP_BINARIES },
	{ "kallsyms", OPT_KALLSYMS, "FILE", 0, "A copy of the host's /proc/kallsyms" },
	{ "vmlinux", OPT_VMLINUX, "FILE", 0, "The host's kernel image" },
	{ 0 },
};

static const struct argp_option short_vmlinux_options[] = {
	{ NULL, 'k', "FILE", 0, "The same as --vmlinux", GROUP_BINARIES },
	{ 0 },
};

#define ONE_CHILD(argp)                         \
	.children = (const struct argp_child[]) \
	{                                       \
		{ &(argp) },                    \
		{                               \
			0                       \
		}                               \
	}

const struct argp cache_argp = { cache_options, parse_search };
const struct argp guest_argp = { guest_options, parse_search, ONE_CHILD(cache_argp) };
const struct argp symbols_argp = { symbols_options, parse_search, ONE_CHILD(guest_argp) };
const struct argp search_argp = { short_vmlinux_options, parse_search, ONE_CHILD(symbols_argp) };

/* A C++ name can hold commas, so the whole argument is a candidate too. */
static void add_names(const char *list, struct filter *filter, name_vec *names)
{
	text_split(list, &filter->strings, names);
	if (names == &filter->symbols && strchr(list, ','))
		vec_push(names, list);
}

static error_t parse_filter(int key, const char *argument, struct filter *filter)
{
	switch (key) {
	case 'e':
		add_names(argument, filter, &filter->events);
		return 0;
	case 'c':
		add_names(argument, filter, &filter->comms);
		return 0;
	case 'd':
		add_names(argument, filter, &filter->dsos);
		return 0;
	case 'S':
		add_names(argument, filter, &filter->symbols);
		return 0;
	case OPT_PID:
		usage_numbers("--pid", argument, &filter->pids);
		return 0;
	case OPT_TID:
		usage_numbers("--tid", argument, &filter->tids);
		return 0;
	case 'C':
		usage_numbers("--cpu", argument, &filter->cpus);
		return 0;
	case OPT_TIME:
		usage_check(filter_add_times(filter, argument));
		return 0;
	case OPT_HOST:
		filter->host = true;
		return 0;
	case OPT_GUEST:
		filter->guest = true;
		return 0;
	case OPT_FOCUS:
		usage_check(filter_set_regex(&filter->focus, &filter->has_focus, argument));
		return 0;
	case OPT_IGNORE:
		usage_check(filter_set_regex(&filter->ignore, &filter->has_ignore, argument));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_choosing(int key, char *argument, struct argp_state *state)
{
	struct reading *reading = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &reading->profile.search;
	else if (key == OPT_NO_INLINE || key == OPT_INLINE)
		reading->profile.no_inline = key == OPT_NO_INLINE;
	else if (parse_filter(key, argument, &reading->filter))
		return ARGP_ERR_UNKNOWN;
	else
		reading->profile.filter = &reading->filter;
	return 0;
}

static const struct argp_option choosing_options[] = {
	{ NULL, 0, NULL, 0, "Choosing samples:", GROUP_SAMPLES },
	{ "event", 'e', "LIST", 0, "Only these events" },
	{ "comms", 'c', "LIST", 0, "Only threads with these names" },
	{ "dsos", 'd', "LIST", 0, "Only samples taken in these binaries" },
	{ "symbols", 'S', "LIST", 0, "Only samples taken in these functions" },
	{ "pid", OPT_PID, "LIST", 0, "Only these processes" },
	{ "tid", OPT_TID, "LIST", 0, "Only these threads" },
	{ "cpu", 'C', "LIST", 0, "Only these CPUs" },
	{ "time", OPT_TIME, "RANGE", 0, "Only START,STOP in seconds, or a share such as 25%-50%" },
	{ "host", OPT_HOST, NULL, 0, "Only the host" },
	{ "guest", OPT_GUEST, NULL, 0, "Only guests" },
	{ "focus", OPT_FOCUS, "REGEX", 0, "Only stacks with a matching function" },
	{ "ignore", OPT_IGNORE, "REGEX", 0, "Only stacks without a matching function" },
	{ "no-inline", OPT_NO_INLINE, NULL, 0, "Fold inlined functions into their callers" },
	{ "inline", OPT_INLINE, NULL, 0, "Show them as frames (the default)" },
	{ 0 },
};

const struct argp choosing_argp = { choosing_options, parse_choosing, ONE_CHILD(search_argp) };

static error_t parse_reading(int key, char *argument, struct argp_state *state)
{
	struct reading *reading = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = reading;
	else if (key != 'i')
		return ARGP_ERR_UNKNOWN;
	reading->input = argument ?: "perf.data";
	return 0;
}

static const struct argp_option reading_options[] = {
	{ "input", 'i', "FILE", 0, "The recording (default perf.data; - for stdin)" },
	{ 0 },
};

const struct argp reading_argp = { reading_options, parse_reading, ONE_CHILD(choosing_argp) };

void reading_free(struct reading *reading)
{
	filter_free(&reading->filter);
}
