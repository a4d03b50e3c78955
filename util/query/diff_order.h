/* The order of a diff's changes. */
#pragma once

#include "util/query/diff.h"

/*
 * Puts the largest change first. A function's change in Total shows in all of its callers too, so
 * a caller comes after the callee that has most of its change.
 */
void diff_order(struct diff *diff);
