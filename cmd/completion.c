/* mprof completion: prints each command's options as bash, then the script that uses them. */
#include "cmd/command.h"
#include "util/format/event_names.h"
#include "util/query/keys.h"

static const char script[] = {
#include "cmd/completion.bash.inc"
};

static bool take_shell(void *context, const char *word)
{
	static bool given;

	if (given)
		return false;
	usage_choice("shell", word, (const char *[]){ "bash", NULL });
	given = true;
	return true;
}

static void add_options(struct option_table *table)
{
	table->take_operand = take_shell;
}

static void print_spellings(const struct option_row *row, const char *value)
{
	if (row->letter)
		printf("-%c%s%s ", row->letter, *value ? "=" : "", value);
	if (row->name)
		printf("--%s%s%s ", row->name, *value ? "=" : "", value);
}

/* One branch of a case statement. `values` has the options that must be followed by a value. */
static void print_command(const struct command *command)
{
	AUTO(option_table_free) struct option_table table = command_options(command);

	printf("\t%s)\n\t\toptions='", command->name);
	vec_foreach(row, &table.rows)
		print_spellings(row, "");
	fputs("'\n\t\tvalues=' ", stdout);
	vec_foreach(row, &table.rows)
		if (row->value_name && row->need == VALUE_REQUIRED)
			print_spellings(row, row->value_name);
	printf("%s'\n\t\t;;\n", table.workload ? "COMMAND " : "");
}

static void print_tables(void)
{
	struct generic_event event;

	fputs("_mprof_commands='", stdout);
	for (size_t i = 0; i < command_count; i++)
		printf("%s ", commands[i]->name);
	fputs("'\n_mprof_sort_keys='", stdout);
	for (size_t i = 0; i < SORT_KEY_COUNT; i++)
		printf("%s ", sort_key_names[i]);
	fputs("'\n_mprof_events='", stdout);
	for (size_t i = 0; generic_event_at(i, &event); i++)
		printf("%s ", event.name);
	puts("'\n\n_mprof_options() {\n\tcase $1 in");
	for (size_t i = 0; i < command_count; i++)
		print_command(commands[i]);
	puts("\tesac\n}\n");
}

static int run(void)
{
	puts("# Bash completion for mprof " MPROF_VERSION ", printed by 'mprof completion'.");
	print_tables();
	fputs(script, stdout);
	return 0;
}

const struct command completion_command = {
	.name = "completion",
	.summary = "Print a completion script for bash",
	.operands = "[bash]",
	.description = "Print a script that makes bash complete mprof's commands and options.",
	.add_options = add_options,
	.run = run,
};
