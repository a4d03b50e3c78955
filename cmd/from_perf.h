/*
 * What perf's users type that mprof has no feature for: options that it always meets, and words
 * that it answers with what to use instead. Documentation/from-perf.md lists the answers.
 */
#pragma once

#include "cmd/options.h"

/* Adds the options of perf's that ask for what the table's command always does. */
void from_perf_add_options(struct option_table *table);

/*
 * If there is an answer for a word of a command's, shows it and exits. An option's value is looked
 * up as "--sort=time". The command for a word that follows "mprof" itself is "mprof".
 */
void from_perf_refuse(const char *command, const char *word);
/* For a word that is tried first: adds any answer to the error's hint. NULL stays NULL. */
MUST_USE struct error *from_perf_explain(struct error *err, const char *command, const char *word);
