/* What counters have counted: scaled, averaged over runs, and related to one another. */
#pragma once

#include "util/capture/counters.h"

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

struct tally_row {
	const struct event_spec *spec;
	const char *unit;  /* "" for a plain count */
	double unit_scale; /* from the kernel's number to that unit */
	struct mean count; /* without a value if the event was never counted */
	struct mean enabled, running;
	struct raw_count last;
};

struct tally {
	VEC(struct tally_row) rows;
	struct mean elapsed, user, system; /* seconds */
	bool extrapolates;                 /* over the time that an event waited for a counter */
};

struct derived {
	double value;
	const char *unit; /* NULL if nothing can be derived */
	bool is_percent;
	int decimals;
};

void tally_init(struct tally *tally, const struct event_list *events, const struct target *target);
/* Adds, as one run, what the counters have counted since they were last read. */
void tally_read(struct tally *tally, const struct counters *counters);
/* The next reading is of newly opened counters. */
void tally_rewind(struct tally *tally);
/* Forgets the runs so far. */
void tally_clear(struct tally *tally);
/* A rate or ratio that puts the row's count in proportion. */
struct derived tally_derive(const struct tally *tally, const struct tally_row *row);
void tally_free(struct tally *tally);
