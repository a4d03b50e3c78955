#include <fnmatch.h>

#include "cmd/commands.h"
#include "util/events/catalog.h"
#include "util/events/refusal.h"

static const struct {
	const char *word, *long_word, *label;
} kinds[EVENT_KINDS] = {
	[EVENT_HARDWARE] = { "hw", "hardware", "Hardware event" },
	[EVENT_SOFTWARE] = { "sw", "software", "Software event" },
	[EVENT_CACHE] = { "cache", "hwcache", "Hardware cache event" },
	[EVENT_PMU] = { "pmu", "pmu", "Kernel PMU event" },
	[EVENT_TRACEPOINT] = { "tracepoint", "tracepoints", "Tracepoint event" },
};

struct list_request {
	name_vec patterns;
	unsigned kinds; /* a bit for each; none means all */
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct list_request *request = state->input;

	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
		if (!strcasecmp(argument, kinds[kind].word) ||
		    !strcasecmp(argument, kinds[kind].long_word)) {
			request->kinds |= BIT(kind);
			return 0;
		}
	}
	vec_push(&request->patterns, argument);
	return 0;
}

static const struct argp argp = { NULL, parse_option, "[hw|sw|cache|pmu|tracepoint|PATTERN]...",
				  "List the events that this machine has." };

static bool matches(const name_vec *patterns, const char *name)
{
	vec_foreach(pattern, patterns)
		if (name && (strcasestr(name, *pattern) || !fnmatch(*pattern, name, FNM_CASEFOLD)))
			return true;
	return !patterns->len;
}

static struct error *explain_no_match(const struct list_request *request,
				      const struct catalog *catalog)
{
	const unsigned needs_pmu = BIT(EVENT_HARDWARE) | BIT(EVENT_CACHE) | BIT(EVENT_PMU);
	AUTO_VEC name_vec names = { 0 };

	vec_foreach(entry, &catalog->entries)
		vec_push(&names, entry->name);

	struct error *err =
		request->patterns.len
			? error_unknown("event", *request->patterns.items, names.items, names.len)
			: error_new("this machine has no events of that kind");

	err->usage = false;
	return has_hardware_counters() || (request->kinds && !(request->kinds & needs_pmu))
		       ? err
		       : error_hint(
				 err,
				 "There are no hardware events without a PMU, which most VMs lack.");
}

static int run(const struct command *command, int argc, char **argv)
{
	struct list_request request = { 0 };
	AUTO(catalog_free) struct catalog catalog = { 0 };
	size_t shown = 0;

	command_parse(command, argc, argv, &request);
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
		if (!request.kinds || request.kinds & BIT(kind))
			log_warning(error_wrap(catalog_add(&catalog, kind), "%ss are left out",
					       kinds[kind].label));
	vec_foreach(entry, &catalog.entries) {
		if (!matches(&request.patterns, entry->name) &&
		    !matches(&request.patterns, entry->alias))
			continue;
		AUTO_FREE char *names = xasprintf("%s%s%s", entry->name, entry->alias ? " OR " : "",
						  entry->alias ?: "");

		printf("  %-50s [%s]\n", names, kinds[entry->kind].label);
		shown++;
	}

	int status = shown ? 0 : log_error(explain_no_match(&request, &catalog));

	vec_free(&request.patterns);
	return status;
}

const struct command list_command = { "list", "List the events that this machine has", &argp, run };
