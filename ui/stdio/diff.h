/* A comparison of two recordings as plain text. */
#pragma once

#include "util/query/diff.h"

/* Leaves out rows that changed by less than `least_percent` of the old total. */
void stdio_diff(const struct diff *diff, double least_percent, FILE *out);
