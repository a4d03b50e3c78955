/* What counters have counted: scaled, averaged over runs, and related to one another. */
#pragma once

#include "util/events/counters.h"

struct mean {
	double value, squares; /* the sum of squared deviations */
	u32 count;
};

void mean_add(struct mean *mean, double value);
/* The standard error of the mean; 0 for a single value. */
double mean_error(const struct mean *mean);

/* As the kernel gives it. The times are nanoseconds. */
struct raw_count {
	u64 value, enabled, running;
};

struct counts_row {
	const struct event_spec *spec;
	const char *unit;  /* "" for a plain count */
	double unit_scale; /* from the kernel's number to that unit */
	struct mean count; /* without a value if the event was never counted */
	struct mean enabled, running;
	struct raw_count last;
};

struct counts {
	VEC(struct counts_row) rows;
	struct mean elapsed, user, system; /* seconds */
	bool extrapolates;                 /* over the time that an event waited for a counter */
};

struct derived {
	double value;
	const char *unit; /* NULL if nothing can be derived */
	bool is_percent;
	int decimals;
};

void counts_init(struct counts *counts, const struct event_list *events,
		 const struct target *target);
/* Adds, as one run, what the counters have counted since they were last read. */
void counts_read(struct counts *counts, const struct counters *counters);
/* The next reading is of newly opened counters. */
void counts_rewind(struct counts *counts);
/* Forgets the runs so far. */
void counts_clear(struct counts *counts);
/* A rate or ratio that puts the row's count in proportion. */
struct derived counts_derive(const struct counts *counts, const struct counts_row *row);
void counts_free(struct counts *counts);
