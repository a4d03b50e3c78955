/* Counts, in the layouts of `perf stat` or as JSON. */
#pragma once

#include <stdio.h>

#include "util/capture/tally.h"

struct stat_style {
	const char *separator; /* of CSV fields; NULL for a table */
	bool json;
};

void stat_print_totals(const struct tally *tally, const struct target *target,
		       const struct stat_style *style, FILE *out);
/* `time` is when the interval ended, in seconds. The first interval gets the column titles. */
void stat_print_interval(const struct tally *tally, double time, bool is_first,
			 const struct stat_style *style, FILE *out);
