/*
 * What perf's users type that mprof has no feature for: options that it always meets, and words
 * that it answers with what to use instead. Documentation/from-perf.md lists the answers.
 */
#pragma once

#include "cmd/options.h"

/* Adds the options of perf's that ask for what the table's command always does. */
void from_perf_add_options(struct option_table *table);

/*
 * What to use in place of an option of a command; NULL if nothing is known. An option's value is
 * looked up as "--sort=time". The command for a word that follows "mprof" itself is "mprof".
 */
const char *from_perf_answer(const char *command, const char *word);
/* If there is an answer, shows it and exits. */
void from_perf_refuse(const char *command, const char *word);
