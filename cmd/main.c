/* The command table, and what happens before and after any command. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/from_perf.h"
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

struct error *command_spare_input(const char *output, const char *recording)
{
	if (!file_would_replace(output, recording))
		return NULL;
	return error_hint(error_usage("%s is the recording", output), "Name another file with -o.");
}

/* The exit status: `status`, unless standard output could not be written. */
static int finish(int status)
{
	log_progress_end();
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		return log_error(error_errno("cannot write to standard output"));
	return status;
}

static void print_help(const struct command *command)
{
	AUTO(option_table_free) struct option_table table = command_options(command);

	options_print_help(&table, command->operands, command->description);
	printf("\nThe manual has more: man mprof-%s\n", command->name);
}

static void help_and_exit(const struct option_row *row, const char *value)
{
	print_help(row->context);
	exit(finish(0));
}

static void store_log_level(const struct option_row *row, const char *value)
{
	log_set_level(row->letter == 'q' ? LOG_QUIET : LOG_VERBOSE);
}

struct option_table command_options(const struct command *command)
{
	struct option_table table = { .command_name = command->name };
	const struct option_row rows[] = {
		{ 'q', "quiet", NULL, "Print no notes or warnings", CALL(store_log_level) },
		{ 'v', "verbose", NULL, "Explain what is being done", CALL(store_log_level) },
		{ 'h', "help", NULL, "Show this help", CALL_ON(help_and_exit, (void *)command) },
	};

	command->add_options(&table);
	from_perf_add_options(&table);
	options_add(&table, HEADING_COMMON, rows);
	return table;
}

static int run_command(const struct command *command, int argc, char **argv)
{
	AUTO(option_table_free) struct option_table table = command_options(command);

	options_parse(&table, argc, argv);
	return command->run();
}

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
	from_perf_refuse("mprof", name);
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
	if (!strcmp(*argv, "--version") || !strcmp(*argv, "version") || !strcmp(*argv, "-v")) {
		puts("mprof " MPROF_VERSION);
		return 0;
	}
	if (!strcmp(*argv, "help") || !strcmp(*argv, "--help") || !strcmp(*argv, "-h")) {
		if (argc > 1)
			print_help(find_command(argv[1]));
		else
			print_overview(stdout);
		return 0;
	}
	return run_command(find_command(*argv), argc, argv);
}

int main(int argc, char **argv)
{
	/* With a standard stream closed, the next file opened would take its place. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY | O_CLOEXEC);
	command_line = argv;
	file_survive_truncation();

	return run_exit_status(finish(dispatch(argc - 1, argv + 1)));
}
