/* Options that say which recording, which samples, and where the binaries and sources are. */
#include <unistd.h>

#include "cmd/shared_options.h"
#include "util/base/text.h"
#include "util/binary/demangle.h"
#include "util/query/annotated_text.h"
#include "util/query/keys.h"
#include "util/symbols/kallsyms.h"

void options_add_cache(struct option_table *table, struct search_options *search)
{
	const struct option_row rows[] = {
		{ 0, "buildid-dir", "DIR", "The build-id cache (default ~/.debug)",
		  TEXT(&search->cache) },
	};

	options_add(table, HEADING_BINARIES, rows);
}

static void check_guest_modules(void *context)
{
	const struct search_options *search = context;

	if (search->guestmodules)
		kernel_check_module_list(search->guestmodules);
}

void options_add_guest_files(struct option_table *table, struct search_options *search)
{
	const struct option_row rows[] = {
		{ 0, "guestmount", "DIR", "Each guest's root, as DIR/PID",
		  READABLE_PATH(&search->guestmount) },
		{ 0, "guestkallsyms", "FILE", "A copy of the guest's /proc/kallsyms",
		  READABLE_PATH(&search->guestkallsyms) },
		{ 0, "guestmodules", "FILE", "A copy of the guest's /proc/modules",
		  READABLE_PATH(&search->guestmodules) },
		{ 0, "guestvmlinux", "FILE", "The guest's kernel image",
		  READABLE_PATH(&search->guestvmlinux) },
	};

	options_add(table, HEADING_BINARIES, rows);
	options_finish_with(table, check_guest_modules, search);
	options_add_cache(table, search);
}

void options_add_host_files(struct option_table *table, struct search_options *search)
{
	const struct option_row rows[] = {
		{ 0, "symfs", "DIR", "Look for binaries under DIR", READABLE_PATH(&search->symfs) },
		{ 0, "kallsyms", "FILE", "A copy of the host's /proc/kallsyms",
		  READABLE_PATH(&search->kallsyms) },
		{ 0, "vmlinux", "FILE", "The host's kernel image",
		  READABLE_PATH(&search->vmlinux) },
	};

	options_add(table, HEADING_BINARIES, rows);
	options_add_guest_files(table, search);
}

static void store_demangling(const struct option_row *row, const char *value)
{
	demangling_set(!starts_with(row->name, "no-"));
}

void options_add_demangling(struct option_table *table)
{
	const struct option_row rows[] = {
		{ 0, "no-demangle", NULL, "Show names as their symbol tables have them",
		  CALL(store_demangling) },
		{ 0, "demangle", NULL, "Show them as the source does (the default)",
		  CALL(store_demangling) },
	};

	options_add(table, HEADING_BINARIES, rows);
}

void options_add_search(struct option_table *table, struct search_options *search)
{
	const struct option_row rows[] = {
		{ 'k', NULL, "FILE", "The same as --vmlinux", READABLE_PATH(&search->vmlinux) },
	};

	options_add(table, HEADING_BINARIES, rows);
	options_add_host_files(table, search);
}

/* A C++ name can hold commas, so the whole value is a candidate too. */
void store_symbols(const struct option_row *row, const char *value)
{
	struct filter *filter = row->context;

	text_split(value, &filter->strings, &filter->symbols);
	if (strchr(value, ','))
		vec_push(&filter->symbols, value);
}

static void store_cpus(const struct option_row *row, const char *value)
{
	usage_numbers("--cpu", value, row->context);
}

static void store_times(const struct option_row *row, const char *value)
{
	usage_check(filter_add_times(row->context, value));
}

static void store_focus(const struct option_row *row, const char *value)
{
	struct filter *filter = row->context;

	usage_check(filter_set_regex(&filter->focus, &filter->has_focus, value));
}

static void store_ignore(const struct option_row *row, const char *value)
{
	struct filter *filter = row->context;

	usage_check(filter_set_regex(&filter->ignore, &filter->has_ignore, value));
}

/* A profile without a filter need not test each sample. */
static void use_filter_if_set(void *context)
{
	struct reading *reading = context;

	if (reading->filter.events.len || filter_narrows(&reading->filter))
		reading->profile.filter = &reading->filter;
}

void options_add_filters(struct option_table *table, struct reading *reading)
{
	struct filter *filter = &reading->filter;
	const struct option_row rows[] = {
		{ 'e', "event", "LIST", "Only these events",
		  NAME_LIST(&filter->events, &filter->strings) },
		{ 'c', "comms", "LIST", "Only threads with these names",
		  NAME_LIST(&filter->comms, &filter->strings) },
		{ 'd', "dsos", "LIST", "Only samples taken in these binaries",
		  NAME_LIST(&filter->dsos, &filter->strings) },
		{ 'S', "symbols", "LIST", "Only samples taken in these functions",
		  CALL_ON(store_symbols, filter) },
		{ 0, "pid", "LIST", "Only these processes", NUMBER_LIST(&filter->pids) },
		{ 0, "tid", "LIST", "Only these threads", NUMBER_LIST(&filter->tids) },
		{ 'C', "cpu", "LIST", "Only these CPUs", CALL_ON(store_cpus, &filter->cpus) },
		{ 0, "time", "RANGE",
		  "Only START,STOP in seconds, +1.5,+2 from the first sample, or a share such as 25%-50%",
		  CALL_ON(store_times, filter) },
		{ 0, "host", NULL, "Only the host", SET(&filter->host) },
		{ 0, "guest", NULL, "Only guests", SET(&filter->guest) },
		{ 0, "focus", "REGEX", "Only stacks with a matching function",
		  CALL_ON(store_focus, filter) },
		{ 0, "ignore", "REGEX", "Only stacks without a matching function",
		  CALL_ON(store_ignore, filter) },
		{ 0, "no-inline", NULL, "Fold inlined functions into their callers",
		  SET(&reading->profile.no_inline) },
		{ 0, "inline", NULL, "Show them as frames (the default)",
		  CLEAR(&reading->profile.no_inline) },
	};

	options_add(table, HEADING_FILTERS, rows);
	options_finish_with(table, use_filter_if_set, reading);
	options_add_search(table, &reading->profile.search);
	options_add_demangling(table);
}

void options_add_reading(struct option_table *table, struct reading *reading)
{
	const struct option_row rows[] = {
		{ 'i', "input", "FILE", "The recording (default perf.data; - for stdin)",
		  TEXT(&reading->input) },
	};

	reading->input = "perf.data";
	options_add(table, HEADING_COMMAND, rows);
	options_add_filters(table, reading);
}

void options_add_folding(struct option_table *table, struct folding *folding, struct arena *strings)
{
	const struct option_row rows[] = {
		{ 0, "fold", "LIST", "Fold the frames of these binaries into their callers",
		  NAME_LIST(&folding->binaries, strings) },
		{ 0, "interpreter-frames", NULL,
		  "Show CPython's own C functions among Python's frames",
		  CLEAR(&folding->interpreter) },
	};

	folding->interpreter = true;
	options_add(table, HEADING_FILTERS, rows);
}

void store_sort_keys(const struct option_row *row, const char *value)
{
	/* To perf this means the heaviest rows first, as they always are. */
	if (!strcmp(value, "overhead"))
		return;
	if (starts_with(value, "overhead,"))
		value += strlen("overhead,");
	usage_check(sort_keys_parse(value, row->context));
}

static void store_source_dir(const struct option_row *row, const char *value)
{
	struct annotate_options *annotate = row->context;

	if (access(value, X_OK))
		usage_check(error_errno("cannot look in %s", value));
	vec_push(&annotate->source_dirs, value);
}

static void store_syntax(const struct option_row *row, const char *value)
{
	struct annotate_options *annotate = row->context;

	annotate->intel_syntax =
		usage_choice("syntax", value, (const char *[]){ "att", "intel", NULL });
}

void options_add_annotation(struct option_table *table, struct annotate_options *annotate)
{
	const struct option_row rows[] = {
		{ 0, "source-dir", "DIR", "Look for source files under DIR; may be repeated",
		  CALL_ON(store_source_dir, annotate) },
		{ 'M', "disassembler-style", "SYNTAX", "att (the default) or intel",
		  CALL_ON(store_syntax, annotate) },
	};

	options_add(table, HEADING_COMMAND, rows);
}
