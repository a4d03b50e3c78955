/* mprof list: prints the events that this machine has. */
#include <fnmatch.h>
#include <stdio.h>

#include "cmd/command.h"
#include "cmd/from_perf.h"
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

static struct {
	name_vec patterns;
	unsigned kinds; /* a bit for each; none means all */
} request;

static bool take_kind_or_pattern(void *context, const char *word)
{
	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
		if (!strcasecmp(word, kinds[kind].word) ||
		    !strcasecmp(word, kinds[kind].long_word)) {
			request.kinds |= BIT(kind);
			return true;
		}
	}
	vec_push(&request.patterns, word);
	return true;
}

static void add_options(struct option_table *table)
{
	table->take_operand = take_kind_or_pattern;
}

static bool wants_kind(enum event_kind kind)
{
	return !request.kinds || request.kinds & BIT(kind);
}

static bool matches(const name_vec *patterns, const char *name)
{
	vec_foreach(pattern, patterns)
		if (name && (strcasestr(name, *pattern) || !fnmatch(*pattern, name, FNM_CASEFOLD)))
			return true;
	return !patterns->len;
}

static struct error *explain_no_match(const struct catalog *catalog)
{
	bool needs_pmu =
		wants_kind(EVENT_HARDWARE) || wants_kind(EVENT_CACHE) || wants_kind(EVENT_PMU);
	AUTO_VEC name_vec names = { 0 };

	vec_foreach(entry, &catalog->entries)
		vec_push(&names, entry->name);

	struct error *err =
		request.patterns.len
			? error_unknown("event", *request.patterns.items, names.items, names.len)
			: error_new("this machine has no events of that kind");

	err->usage = false;
	if (request.patterns.len)
		err = from_perf_explain(err, "list", *request.patterns.items);
	if (needs_pmu && !has_hardware_counters())
		error_hint(err, "There are no hardware events without a PMU, which most VMs lack.");
	return err;
}

static int run(void)
{
	AUTO(catalog_free) struct catalog catalog = { 0 };
	size_t shown = 0;

	for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++)
		if (wants_kind(kind))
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
	return shown ? 0 : log_error(explain_no_match(&catalog));
}

const struct command list_command = {
	.name = "list",
	.summary = "List the events that this machine has",
	.operands = "[hw|sw|cache|pmu|tracepoint|PATTERN]...",
	.description = "List the events that this machine has.",
	.add_options = add_options,
	.run = run,
};
