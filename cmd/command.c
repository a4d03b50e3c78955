#include "cmd/command.h"

#include <errno.h>
#include <stdarg.h>

#include "util/base/file.h"
#include "util/base/text.h"

static const struct command *current;

void usage_check(struct error *err)
{
	if (!err)
		return;
	if (err->usage && !err->hint && current)
		error_hint(err, "See 'mprof help %s'.", current->name);
	exit(log_error(err));
}

void usage_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct error *err = NEW(struct error, .message = xvasprintf(format, args), .usage = true);
	va_end(args);
	usage_check(err);
	abort();
}

u64 usage_number(const char *option, const char *text, u64 least, u64 most)
{
	u64 value;

	if (!text_to_u64(text, &value) || value < least || value > most)
		usage_fail("%s needs a whole number from %llu to %llu, not '%s'", option, least,
			   most, text);
	return value;
}

double usage_decimal(const char *option, const char *text, double least, double most)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || end[*end == '%'] || !(value >= least && value <= most))
		usage_fail("%s needs a number from %g to %g, not '%s'", option, least, most, text);
	return value;
}

void usage_numbers(const char *option, const char *list, u32_vec *numbers)
{
	if (!text_to_numbers(list, numbers))
		usage_fail("%s needs a list of numbers such as 1,4-6, not '%s'", option, list);
}

size_t usage_choice(const char *kind, const char *text, const char *const *choices, size_t count)
{
	AUTO_VEC struct buffer list = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (!strcasecmp(text, choices[i]))
			return i;
		buffer_printf(&list, "%s%s", i ? ", " : "", choices[i]);
	}
	usage_check(error_hint(error_unknown(kind, text, choices, count), "The choices are: %s.",
			       buffer_text(&list)));
	abort();
}

char *usage_optional(struct argp_state *state, char *attached)
{
	if (attached || state->next == state->argc || *state->argv[state->next] == '-')
		return attached;
	return state->argv[state->next++];
}

struct error *command_spare_input(const char *output, const char *recording)
{
	if (!file_would_replace(output, recording))
		return NULL;
	return error_hint(error_usage("%s is the recording", output), "Name another file with -o.");
}

int command_finish(int status)
{
	log_progress_end();
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		return log_error(error_errno("cannot write to standard output"));
	return status;
}

static error_t parse_common(int key, char *argument, struct argp_state *state)
{
	switch (key) {
	case 'q':
	case 'v':
		log_set_level(key == 'q' ? LOG_QUIET : LOG_VERBOSE);
		return 0;
	case 'h':
		command_print_help(current);
		exit(command_finish(0));
	case ARGP_KEY_ARGS:
		usage_fail("unexpected argument '%s'", state->argv[state->next]);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option common_options[] = {
	{ "quiet", 'q', NULL, 0, "Print no notes or warnings", -1 },
	{ "verbose", 'v', NULL, 0, "Explain what is being done", -1 },
	{ "help", 'h', NULL, 0, "Show this help", -1 },
	{ 0 },
};

static const struct argp common_argp = { common_options, parse_common };

/* With no parser of its own, an argp hands its input to its first child. */
#define WITH_COMMON(command)                                \
	(&(struct argp){ .children = (struct argp_child[]){ \
				 { (command)->argp }, { &common_argp }, { 0 } } })

static void visit_argp(const struct argp *argp,
		       void (*visit)(const struct argp_option *option, void *context),
		       void *context)
{
	for (const struct argp_option *option = argp->options;
	     option && (option->key || option->name || option->doc); option++)
		if (option->key)
			visit(option, context);
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		visit_argp(child->argp, visit, context);
}

void command_visit_options(const struct command *command,
			   void (*visit)(const struct argp_option *option, void *context),
			   void *context)
{
	visit_argp(WITH_COMMON(command), visit, context);
}

void command_print_help(const struct command *command)
{
	AUTO_FREE char *name = xasprintf("mprof %s", command->name);

	setenv("ARGP_HELP_FMT", "no-dup-args-note", false);
	argp_help(WITH_COMMON(command), stdout,
		  ARGP_HELP_SHORT_USAGE | ARGP_HELP_DOC | ARGP_HELP_LONG, name);
	printf("\nThe manual has more: man mprof-%s\n", command->name);
}

typedef VEC(const struct argp_option *) option_vec;

static void collect_option(const struct argp_option *option, void *options)
{
	vec_push((option_vec *)options, option);
}

/* Each of these says what is wrong with a word, or else whether it takes the next as its value. */
static bool check_long_option(const option_vec *options, const char *word)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec names = { 0 };
	const char *typed = arena_strndup(&arena, word, strcspn(word, "="));
	const struct argp_option *match = NULL;
	size_t matches = 0;

	vec_foreach(option, options) {
		if (!(*option)->name)
			continue;
		vec_push(&names, arena_printf(&arena, "--%s", (*option)->name));
		if (!strcmp(vec_last(&names), typed)) {
			match = *option;
			matches = 1;
			break;
		}
		if (starts_with(vec_last(&names), typed) && ++matches)
			match = *option;
	}
	if (matches != 1)
		usage_check(error_unknown("option", typed, names.items, names.len));
	if (match && !match->arg && strchr(word, '='))
		usage_fail("%s takes no value", typed);
	return match && match->arg && !(match->flags & OPTION_ARG_OPTIONAL) && !strchr(word, '=');
}

static bool check_short_options(const option_vec *options, const char *word)
{
	for (const char *letter = word + 1; *letter; letter++) {
		const struct argp_option *match = NULL;

		vec_foreach(option, options)
			match = (*option)->key == *letter ? *option : match;
		if (!match)
			usage_fail("unknown option '-%c'", *letter);
		if (match->arg)
			return !letter[1] && !(match->flags & OPTION_ARG_OPTIONAL);
	}
	return false;
}

void command_parse(const struct command *command, int argc, char **argv, void *input)
{
	AUTO_VEC option_vec options = { 0 };

	current = command;
	if (!argp_parse(WITH_COMMON(command), argc, argv, ARGP_IN_ORDER | ARGP_SILENT, NULL, input))
		return;
	/* argp does not say which word it choked on. */
	command_visit_options(command, collect_option, &options);
	for (int i = 1; i < argc; i++) {
		const char *word = argv[i];

		if (*word == '-' &&
		    (word[1] == '-' ? check_long_option : check_short_options)(&options, word) &&
		    ++i == argc)
			usage_fail("%s needs a value", word);
	}
	usage_fail("cannot understand the options");
}
