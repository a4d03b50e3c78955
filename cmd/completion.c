#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/format/event_names.h"
#include "util/query/keys.h"

static const char script[] = {
#include "cmd/completion.bash.inc"
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	if (key != ARGP_KEY_ARG || state->arg_num)
		return ARGP_ERR_UNKNOWN;
	usage_choice("shell", argument, (const char *[]){ "bash" }, 1);
	return 0;
}

static const struct argp argp = {
	NULL, parse_option, "[bash]",
	"Print a script that makes bash complete mprof's commands and options."
};

static void print_spellings(const struct argp_option *option, const char *value)
{
	if (option->flags & OPTION_HIDDEN)
		return;
	if (option->key < LONG_ONLY)
		printf("-%c%s%s ", option->key, *value ? "=" : "", value);
	if (option->name)
		printf("--%s%s%s ", option->name, *value ? "=" : "", value);
}

static void print_option(const struct argp_option *option, void *context)
{
	print_spellings(option, "");
}

static void print_option_with_value(const struct argp_option *option, void *context)
{
	if (option->arg && !(option->flags & OPTION_ARG_OPTIONAL))
		print_spellings(option, option->arg);
}

static bool takes_workload(const struct argp *parser)
{
	for (const struct argp_child *child = parser->children; child && child->argp; child++)
		if (takes_workload(child->argp))
			return true;
	return parser == &target_argp;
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
	for (size_t i = 0; i < command_count; i++) {
		printf("\t%s)\n\t\toptions='", commands[i]->name);
		command_visit_options(commands[i], print_option, NULL);
		fputs("'\n\t\tvalues=' ", stdout);
		command_visit_options(commands[i], print_option_with_value, NULL);
		printf("%s'\n\t\t;;\n", takes_workload(commands[i]->argp) ? "COMMAND " : "");
	}
	puts("\tesac\n}\n");
}

static int run(const struct command *command, int argc, char **argv)
{
	command_parse(command, argc, argv, NULL);
	puts("# Bash completion for mprof " MPROF_VERSION ", printed by 'mprof completion'.");
	print_tables();
	fputs(script, stdout);
	return 0;
}

const struct command completion_command = { "completion", "Print a completion script for bash",
					    &argp, run };
