/* Decides what is the same event, function or source file in two recordings. */
#pragma once

#include "util/query/diff.h"

/* Fills in the first pair of metrics that measure the same thing. */
MUST_USE struct error *diff_match_metrics(struct diff *diff, const char *const paths[SIDES]);
/* Renames the functions whose names depend on the build. Call it before building a graph. */
void diff_match_names(struct profile *profile, const struct profile *other);
/* Renames the files of both, so that two have the same name only if they are the same file. */
void diff_match_files(struct profile *old, struct profile *new);
