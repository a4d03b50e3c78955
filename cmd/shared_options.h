/* Options that several commands take. Each function adds a group that stores into its argument. */
#pragma once

#include "cmd/command.h"
#include "util/capture/capture.h"
#include "util/profile/profile.h"

struct annotate_options;
struct report_style;
struct sort_keys;

/* Where to find binaries. Each group includes the one before. */
void options_add_cache(struct option_table *table, struct search_options *search);
void options_add_guest_files(struct option_table *table, struct search_options *search);
void options_add_host_files(struct option_table *table, struct search_options *search);
/* This adds only -k, which some commands use for something else. */
void options_add_search(struct option_table *table, struct search_options *search);

void options_add_demangling(struct option_table *table);

/* Which recording to read, and how. */
struct reading {
	const char *input;
	struct filter filter;
	struct profile_options profile;
};

/* Which samples to keep, with options_add_search(). */
void options_add_filters(struct option_table *table, struct reading *reading);
/* The same, and -i. */
void options_add_reading(struct option_table *table, struct reading *reading);
/* For a command that shows stacks. It makes the interpreter's frames fold by default. */
void options_add_folding(struct option_table *table, struct folding *folding,
			 struct arena *strings);
void options_add_annotation(struct option_table *table, struct annotate_options *annotate);

/* The order and the columns of a table. */
void options_add_table(struct option_table *table, struct report_style *style);
/* Applies a list of columns, such as "overhead,sym". Its sort keys go before any in `keys`. */
void fields_parse(const char *list, struct report_style *style, struct sort_keys *keys);

/* What to watch. It takes the rest of the command line as the workload. */
void options_add_target(struct option_table *table, struct target *target);

/* --filter; and --all-user and --all-kernel, which store the modifier "u" or "k". */
void options_add_event_limits(struct option_table *table, struct event_list *events,
			      const char **modifier);

struct sampling_request {
	struct event_list events;
	struct sampling sampling;
	bool force_libunwind;
};

void options_add_sampling(struct option_table *table, struct sampling_request *request);

/* More ways for a row to store its value. */
#define SORT_KEYS(to) CALL_ON(store_sort_keys, to) /* a struct sort_keys */
#define EVENT_LIST(to) CALL_ON(store_events, to)   /* a struct event_list */

/* Whole rows. */
#define ROW_COMPRESSION(level) /* an int */                                                \
	{                                                                                  \
		'z', "compression-level", "LEVEL", "Compress with zstd (default level 1)", \
			CALL_ON(store_compression, level), .need = VALUE_IF_ATTACHED       \
	}
#define ROW_TUI(stdio)                                                                       \
	{                                                                                    \
		0, "tui", NULL, "Open the browser on a terminal (the default)", CLEAR(stdio) \
	}
#define ROW_MAX_STACK(most)                                                           \
	{                                                                             \
		0, "max-stack", "N", "Keep only the innermost N calls of each stack", \
			NUMBER(most, 1, INT32_MAX)                                    \
	}
#define ROW_NO_NAMES(no_names)                                                               \
	{                                                                                    \
		0, "no-names", NULL, "Store no names of functions, nor lines", SET(no_names) \
	}
#define ROW_UNWINDER(force_libunwind)                                      \
	{                                                                  \
		0, "unwinder", "NAME", "mprof (the default) or libunwind", \
			.store = store_unwinder, .flag = (force_libunwind) \
	}

option_store store_sort_keys, store_events, store_compression, store_unwinder, store_only_user,
	store_only_kernel, store_trees, store_symbols;
