/* Decides what is the same event, function or source file in two recordings. */
#pragma once

#include "util/query/diff.h"

/* Fills in the first pair of metrics that measure the same thing. */
MUST_USE struct error *diff_match_metrics(struct diff *diff, const char *const paths[SIDES]);
/* The new recording's metrics that the old one has too. Both have samples of each. */
metric_vec diff_common_metrics(const struct diff *diff);
/* Compares one of those from here on. */
void diff_choose_metric(struct diff *diff, const struct metric *new);
/* Renames the functions whose names depend on the build. Call it before building a graph. */
void diff_match_names(struct profile *profile, const struct profile *other);
/*
 * What `profile` calls a binary of `other`. If it has none of that name, that is a binary that only
 * it has, and that shares a function's name with it: the same program, built under another name.
 */
const char *diff_match_binary(struct profile *profile, const struct profile *other,
			      const char *dso);
/* Renames the files of both, so that two have the same name only if they are the same file. */
void diff_match_files(struct profile *old, struct profile *new);
