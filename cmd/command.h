/*
 * A command is one of mprof's verbs, such as `record`, and is defined in the file of its name. That
 * file has `request`, which holds what the user asked for; then the options that fill it in; then
 * the steps that carry it out. A request lasts until mprof exits, so nothing frees it.
 */
#pragma once

#include "cmd/options.h"
#include "util/base/log.h"

struct command {
	const char *name;
	const char *summary;                /* for the list of commands */
	const char *operands, *description; /* for its own help */
	void (*add_options)(struct option_table *table);
	/* Called once the options are stored. Returns the exit status. */
	int (*run)(void);
};

extern const struct command record_command, report_command, top_command, stat_command,
	annotate_command, diff_command, export_command, script_command, list_command, probe_command,
	inject_command, archive_command, buildid_list_command, buildid_cache_command,
	completion_command;

/* In the order that help lists them. */
extern const struct command *const commands[];
extern const size_t command_count;

/* mprof's whole command line, for a recording's header. */
extern char *const *command_line;

/* The command's options, with -q, -v and -h. */
struct option_table command_options(const struct command *command);
/* A usage error if -o names the recording that is being read. */
MUST_USE struct error *command_spare_input(const char *output, const char *recording);
