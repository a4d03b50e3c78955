/*
 * Command-line options. Each is one row, which gives its spellings, its help and where its value
 * goes. A command's table is its own rows and the groups that it shares with others. The parser,
 * the help and the completion script all come from that table.
 */
#pragma once

#include "util/base/arena.h"
#include "util/base/error.h"

/* The headings of the help, in order. */
enum option_heading {
	HEADING_COMMAND, /* the command's own options */
	HEADING_TARGET,
	HEADING_SAMPLING,
	HEADING_FILTERS,
	HEADING_BINARIES,
	HEADING_ALWAYS, /* perf's options for what is done anyway */
	HEADING_COMMON,
};

/* Whether an option's value may be left out, and if so, how a value is recognised. */
enum value_need {
	VALUE_REQUIRED,
	VALUE_IF_ATTACHED, /* -z3 or --level=3 */
	VALUE_IF_NEXT,     /* those, or a next word that does not start with a dash */
};

struct option_row {
	char letter;            /* 0 if there is no short form */
	const char *name;       /* NULL if there is no long form */
	const char *value_name; /* NULL if it takes no value */
	const char *help;
	/* Called with the value, or NULL, each time that the option is given. May be NULL.
	 */
	void (*store)(const struct option_row *row, const char *value);
	enum value_need need;
	enum option_heading heading; /* set by options_add() */

	/* Where `store` puts the value, then what else it needs. The macros below set both. */
	union {
		void *context;
		bool *flag;
		const char **text;
		u64 *number;
		double *decimal;
		unsigned *enumeration;
		u32_vec *numbers;
		name_vec *names;
	};
	union {
		unsigned constant;
		struct {
			double least, most;
		};
		struct arena *arena;
		struct {
			const char *kind, *const *choices;
		};
	};
};

/* A row is { letter, name, value_name, help, ONE_OF_THESE }. */
#define SET(to) .store = store_flag, .flag = (to), .constant = true
#define CLEAR(to) .store = store_flag, .flag = (to), .constant = false
#define SET_ENUM(to, value) .store = store_constant, .enumeration = (to), .constant = (value)
#define TEXT(to) .store = store_text, .text = (to)
#define READABLE_PATH(to) .store = store_readable_path, .text = (to)
#define NUMBER(to, ...) .store = store_number, .number = (to), BETWEEN(__VA_ARGS__)
#define DECIMAL(to, ...) .store = store_decimal, .decimal = (to), BETWEEN(__VA_ARGS__)
/* These two store nanoseconds. */
#define SECONDS(to, ...) .store = store_seconds, .number = (to), BETWEEN(__VA_ARGS__)
#define MILLISECONDS(to, ...) .store = store_milliseconds, .number = (to), BETWEEN(__VA_ARGS__)
/* These two append the items of a list such as "1,4-6" or "a,b". */
#define NUMBER_LIST(to) .store = store_numbers, .numbers = (to)
#define NAME_LIST(to, strings) .store = store_names, .names = (to), .arena = (strings)
/* Stores what usage_choice() returns. */
#define CHOICE(to, what, words) \
	.store = store_choice, .enumeration = (to), .kind = (what), .choices = (words)
/* For anything else. With CALL_ON, the function finds `object` in row->context. */
#define CALL(function) .store = (function)
#define CALL_ON(function, object) .store = (function), .context = (object)

#define BETWEEN(low, high) .least = (low), .most = (high)

typedef void option_store(const struct option_row *row, const char *value);
option_store store_flag, store_constant, store_text, store_readable_path, store_number,
	store_decimal, store_seconds, store_milliseconds, store_numbers, store_names, store_choice;

/* Work on a group's values that must wait until the whole command line has been read. */
struct option_finisher {
	void (*finish)(void *context);
	void *context;
};

struct option_table {
	const char *command_name;
	VEC(struct option_row) rows;
	VEC(struct option_finisher) finishers;

	/* An operand is a word that is not an option. This returns false for one it cannot use. */
	bool (*take_operand)(void *context, const char *word);
	void *operand_context;
	/* If set, an operand that is not taken, or follows "--", starts the command to be run. */
	char ***workload;
	/* Without that, such an operand is an error, and this is its hint. May be NULL. */
	const char *operand_hint;
};

#define options_add(table, heading, rows) options_add_rows(table, heading, rows, ARRAY_SIZE(rows))
void options_add_rows(struct option_table *table, enum option_heading heading,
		      const struct option_row *rows, size_t count);
void options_finish_with(struct option_table *table, void (*finish)(void *context), void *context);
void option_table_free(struct option_table *table);

/* Stores each option in the order given. argv[0] is skipped. Bad usage exits with status 2. */
void options_parse(const struct option_table *table, int argc, char **argv);
/* Any part of `description` after a \v comes below the options. */
void options_print_help(const struct option_table *table, const char *operands,
			const char *description);

/* If there is an error, shows it and exits. A usage error without a hint points to the help. */
void usage_check(struct error *err);
_Noreturn void usage_fail(const char *format, ...) PRINTF(1, 2);
/* These parse a value, which must lie between the bounds. `option` names it in the error. */
u64 usage_number(const char *option, const char *text, u64 least, u64 most);
double usage_decimal(const char *option, const char *text, double least, double most);
/* Appends a list such as "1,4-6". */
void usage_numbers(const char *option, const char *list, u32_vec *numbers);
/* The index of a word, in any case, among choices that end with NULL. `kind` says what they are. */
unsigned usage_choice(const char *kind, const char *text, const char *const *choices);
