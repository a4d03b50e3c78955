/* Turns a table of options into a call of getopt_long() to parse, or of argp_help() to print. */
#include "cmd/options.h"

#include <argp.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>

#include "cmd/from_perf.h"
#include "util/base/log.h"
#include "util/base/text.h"

/* What getopt_long() returns other than an option's key, when its letters start with "-:". */
enum {
	GOT_END = -1,
	GOT_OPERAND = 1,
	GOT_NO_VALUE = ':',
	GOT_BAD_OPTION = '?',
};

/* The command whose options have been parsed. */
static const char *command_name;

void usage_check(struct error *err)
{
	if (!err)
		return;
	if (err->usage && !err->hint && command_name)
		error_hint(err, "See 'mprof help %s'.", command_name);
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

void options_add_rows(struct option_table *table, enum option_heading heading,
		      const struct option_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		vec_push(&table->rows, rows[i]);
		vec_last(&table->rows).heading = heading;
	}
}

void options_finish_with(struct option_table *table, void (*finish)(void *context), void *context)
{
	vec_push(&table->finishers, (struct option_finisher){ finish, context });
}

void option_table_free(struct option_table *table)
{
	vec_free(&table->rows);
	vec_free(&table->finishers);
}

/* The number by which getopt and argp know a row: its letter, or one that is no character. */
static int key_of(const struct option_table *table, const struct option_row *row)
{
	return row->letter ?: UCHAR_MAX + 1 + (int)(row - table->rows.items);
}

/* Whether a wrong guess at an option could record more than was meant, or destroy something. */
static bool is_risky(const struct option_row *row)
{
	static const char *const prefixes[] = { "all-cpus", "args",   "cgroup",  "data",   "del",
						"force",    "guest",  "off-cpu", "output", "purge",
						"remove",   "unpack", "update" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(row->name, prefixes[i]))
			return true;
	return false;
}

/* The only option that is one slip away from a name, if it is safe to suggest; or NULL. */
static const char *guess_option(const struct option_table *table, const char *typed)
{
	const struct option_row *guess = NULL;

	vec_foreach(row, &table->rows) {
		/* Among names as short as "pid", one edit gives another word. */
		if (!row->name || strlen(row->name) <= 3 || text_distance(typed, row->name) > 1)
			continue;
		if (EXCHANGE(guess, row))
			return NULL;
	}
	return guess && !is_risky(guess) ? guess->name : NULL;
}

/* `typed` is the option alone: "-x" or "--name". */
static _Noreturn void reject_option(const struct option_table *table, const char *typed)
{
	bool is_long = starts_with(typed, "--");

	/* For a long option, getopt sets optopt only if it recognised the name. */
	if (is_long && optopt)
		usage_fail("%s takes no value", typed);

	struct error *err = error_usage("unknown option '%s'", typed);
	const char *guess = is_long ? guess_option(table, typed + 2) : NULL;

	usage_check(guess ? error_hint(err, "Did you mean '--%s'?", guess) : err);
	abort();
}

/* Each item of a list is looked up under the option as it was typed, and under its name. */
static void refuse_perf_values(const struct option_row *row, const char *typed, const char *list)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec items = { 0 };

	text_split(list, &arena, &items);
	vec_foreach(item, &items) {
		const char *name = *item + (**item == '+');
		/* What follows a colon, as in "wdiff:1", makes no difference. */
		const char *value =
			arena_strndup(&arena, name, strcspn(name, ":") + !!strchr(name, ':'));

		from_perf_refuse(command_name, arena_printf(&arena, "%s=%s", typed, value));
		if (row->name)
			from_perf_refuse(command_name,
					 arena_printf(&arena, "--%s=%s", row->name, value));
	}
}

/* `word` is the one in which getopt found the option. */
static void take_option(const struct option_table *table, int key, const char *word, char **argv)
{
	bool failed = key == GOT_NO_VALUE || key == GOT_BAD_OPTION;
	AUTO_FREE char *typed = starts_with(word, "--") ? xstrndup(word, strcspn(word, "="))
							: xasprintf("-%c", failed ? optopt : key);

	/* This comes first, as getopt may have taken one of perf's for short for one of ours. */
	from_perf_refuse(command_name, typed);
	if (key == GOT_NO_VALUE)
		usage_fail("%s needs a value", word);
	if (key == GOT_BAD_OPTION)
		reject_option(table, typed);

	const struct option_row *row = table->rows.items;
	const char *value = optarg;

	while (key_of(table, row) != key)
		row++;
	if (!value && row->need == VALUE_IF_NEXT && argv[optind] && *argv[optind] != '-')
		value = argv[optind++];
	if (value)
		refuse_perf_values(row, typed, value);
	if (row->store)
		row->store(row, value);
}

/* Takes the first of `words`, or all of them as the workload. Returns whether parsing goes on. */
static bool take_operand(const struct option_table *table, char **words, bool after_dashes)
{
	bool must_be_workload = table->workload && after_dashes;

	if (!must_be_workload && table->take_operand &&
	    table->take_operand(table->operand_context, *words))
		return true;
	if (!table->workload) {
		from_perf_refuse(command_name, *words);

		struct error *err = error_usage("unexpected argument '%s'", *words);

		usage_check(table->operand_hint ? error_hint(err, "%s", table->operand_hint) : err);
		abort();
	}
	*table->workload = words;
	return false;
}

static void read_words(const struct option_table *table, int argc, char **argv, const char *letters,
		       const struct option *names)
{
	for (;;) {
		const char *word = argv[optind];
		int key = getopt_long(argc, argv, letters, names, NULL);

		if (key == GOT_END)
			break;
		if (key != GOT_OPERAND)
			take_option(table, key, word, argv);
		else if (!take_operand(table, &argv[optind - 1], false))
			return;
	}
	/* Any words that are left came after "--". */
	while (optind < argc && take_operand(table, &argv[optind], true))
		optind++;
}

void options_parse(const struct option_table *table, int argc, char **argv)
{
	static const char *const colons[] = {
		[no_argument] = "", [required_argument] = ":", [optional_argument] = "::"
	};
	AUTO_VEC struct buffer letters = { 0 };
	AUTO_VEC VEC(struct option) names = { 0 };

	command_name = table->command_name;
	buffer_add_text(&letters, "-:"); /* keep operands in their place, and print no errors */
	vec_foreach(row, &table->rows) {
		int argument = no_argument;

		if (row->value_name)
			argument =
				row->need == VALUE_REQUIRED ? required_argument : optional_argument;
		if (row->letter)
			buffer_printf(&letters, "%c%s", row->letter, colons[argument]);
		if (row->name)
			vec_push(&names,
				 (struct option){ row->name, argument, NULL, key_of(table, row) });
	}
	vec_push(&names, (struct option){ 0 });
	read_words(table, argc, argv, buffer_text(&letters), names.items);
	vec_foreach(finisher, &table->finishers)
		finisher->finish(finisher->context);
}

void options_print_help(const struct option_table *table, const char *operands,
			const char *description)
{
	const char *unused_titles[HEADING_COMMON + 1] = {
		[HEADING_TARGET] = "What to watch:",
		[HEADING_SAMPLING] = "How to sample:",
		[HEADING_FILTERS] = "Choosing samples:",
		[HEADING_BINARIES] = "Finding binaries:",
		[HEADING_ALWAYS] = "Always so, and accepted as in perf:",
	};
	AUTO_VEC VEC(struct argp_option) lines = { 0 };
	AUTO_FREE char *name = xasprintf("mprof %s", table->command_name);

	vec_foreach(row, &table->rows) {
		const char *title = TAKE(unused_titles[row->heading]);
		int flags = row->need == VALUE_REQUIRED ? 0 : OPTION_ARG_OPTIONAL;
		/* argp's groups count from 1. The last is -1, where it always puts --help. */
		int group = row->heading == HEADING_COMMON ? -1 : (int)row->heading + 1;

		if (title)
			vec_push(&lines, (struct argp_option){ .doc = title, .group = group });
		vec_push(&lines, (struct argp_option){ row->name, key_of(table, row),
						       row->value_name, flags, row->help, group });
	}
	vec_push(&lines, (struct argp_option){ 0 });
	setenv("ARGP_HELP_FMT", "no-dup-args-note", false);
	argp_help(&(struct argp){ lines.items, NULL, operands, description }, stdout,
		  ARGP_HELP_SHORT_USAGE | ARGP_HELP_DOC | ARGP_HELP_LONG, name);
}
