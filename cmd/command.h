/* What every command is, and the parsing that all of them share. */
#pragma once

#include <argp.h>

#include "util/base/log.h"
#include "util/base/vec.h"

struct command {
	const char *name, *summary;
	const struct argp *argp;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(const struct command *command, int argc, char **argv);
};

/* Keys for options with no short form. Each table has its own, so they need not differ. */
enum {
	LONG_ONLY = 256
};

/* mprof's whole command line, for a recording's header. */
extern char *const *command_line;

/* Parses with the command's table plus -q, -v and --help. Bad usage exits with status 2. */
void command_parse(const struct command *command, int argc, char **argv, void *input);
void command_print_help(const struct command *command);
/* Calls `visit` for every option that the command takes. */
void command_visit_options(const struct command *command,
			   void (*visit)(const struct argp_option *option, void *context),
			   void *context);

/* A usage error if -o names the recording that is being read. */
MUST_USE struct error *command_spare_input(const char *output, const char *recording);
/* The exit status: `status`, unless standard output could not be written. */
int command_finish(int status);

/* For parsers: exits with status 2 if there is an error. */
void usage_check(struct error *err);
_Noreturn void usage_fail(const char *format, ...) PRINTF(1, 2);
/* The value of a numeric option, which must lie between the bounds. */
u64 usage_number(const char *option, const char *text, u64 least, u64 most);
double usage_decimal(const char *option, const char *text, double least, double most);
/* Appends a list such as "1,4-6". */
void usage_numbers(const char *option, const char *list, u32_vec *numbers);
/* The index of a word among an option's choices, whatever its case. */
size_t usage_choice(const char *kind, const char *text, const char *const *choices, size_t count);
/* The value of an optional argument, which may also come as the next word: "-g caller". */
char *usage_optional(struct argp_state *state, char *attached);
