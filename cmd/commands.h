/* Every command. Each is defined in the file of its name. */
#pragma once

#include "cmd/command.h"

extern const struct command record_command, report_command, top_command, stat_command,
	annotate_command, diff_command, export_command, script_command, list_command, probe_command,
	inject_command, archive_command, buildid_list_command, buildid_cache_command,
	completion_command;

/* In the order that help lists them. */
extern const struct command *const commands[];
extern const size_t command_count;
