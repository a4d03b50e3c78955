/* What counts as the same event, and the same function, in two recordings. */
#pragma once

#include "util/profile/diff.h"

/* Fills in the first pair of channels that measure the same thing. */
MUST_USE struct error *likeness_choose_channels(struct diff *diff, const char *const paths[SIDES]);
/* Renames the functions whose names depend on the build. Call it before building a graph. */
void likeness_settle_names(struct profile *profile, const struct profile *other);
