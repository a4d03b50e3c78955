/* Counts, in the layouts of `perf stat` or as JSON. */
#pragma once

#include <stdio.h>

#include "util/events/counts.h"

struct stat_style {
	const char *separator; /* of CSV fields; NULL for a table */
	bool json;
	bool each_run;      /* list the elapsed times */
	bool plain_numbers; /* without commas between thousands */
};

void stat_print_totals(const struct counts *counts, const struct target *target,
		       const struct stat_style *style, FILE *out);
/* `time` is when the interval ended, in seconds. The first interval gets the column titles. */
void stat_print_interval(const struct counts *counts, double time, bool is_first,
			 const struct stat_style *style, FILE *out);
