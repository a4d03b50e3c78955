/* The command table, and what happens before and after any command. */
#include <fcntl.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/commands.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/workload/run.h"

const struct command *const commands[] = {
	&record_command,       &report_command,        &top_command,        &stat_command,
	&annotate_command,     &diff_command,          &export_command,     &script_command,
	&list_command,         &probe_command,         &inject_command,     &archive_command,
	&buildid_list_command, &buildid_cache_command, &completion_command,
};
const size_t command_count = ARRAY_SIZE(commands);

char *const *command_line;

static void print_overview(FILE *out)
{
	fputs("Usage: mprof COMMAND [OPTION...]\n\n"
	      "A sampling profiler for Linux. To start:\n"
	      "  mprof record ./program\n"
	      "  mprof report\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < command_count; i++)
		fprintf(out, "  %-14s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'mprof help COMMAND' lists a command's options.\n", out);
}

static const struct command *find_command(const char *name)
{
	AUTO_VEC name_vec names = { 0 };

	for (size_t i = 0; i < command_count; i++) {
		if (!strcmp(commands[i]->name, name))
			return commands[i];
		vec_push(&names, commands[i]->name);
	}
	vec_push(&names, "--version");
	vec_push(&names, "--help");
	usage_check(error_hint(
		error_unknown(*name == '-' ? "option" : "command", name, names.items, names.len),
		"'mprof help' lists the commands."));
	abort();
}

static int dispatch(int argc, char **argv)
{
	/* perf takes this one before the command. */
	if (argc > 1 && !strcmp(*argv, "--buildid-dir")) {
		setenv("PERF_BUILDID_DIR", argv[1], true);
		return dispatch(argc - 2, argv + 2);
	}
	if (!argc) {
		print_overview(stderr);
		return 2;
	}
	if (!strcmp(*argv, "--version") || !strcmp(*argv, "version")) {
		puts("mprof " MPROF_VERSION);
	} else if (strcmp(*argv, "help") && strcmp(*argv, "--help") && strcmp(*argv, "-h")) {
		const struct command *command = find_command(*argv);

		return command->run(command, argc, argv);
	} else if (argc > 1) {
		command_print_help(find_command(argv[1]));
	} else {
		print_overview(stdout);
	}
	return 0;
}

int main(int argc, char **argv)
{
	/* With a standard stream closed, the next file opened would take its place. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY | O_CLOEXEC);
	command_line = argv;
	file_survive_truncation();

	return run_exit_status(command_finish(dispatch(argc - 1, argv + 1)));
}
