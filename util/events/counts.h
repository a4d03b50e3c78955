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

/* The parts of the target that are counted apart. */
enum count_split {
	SPLIT_NONE,
	SPLIT_BY_THREAD,
	SPLIT_BY_CPU
};

struct counts_row {
	const struct event_spec *spec;
	const char *part;  /* "worker-4711" or "CPU2"; NULL for the whole target */
	const char *unit;  /* "" for a plain count */
	double unit_scale; /* from the kernel's number to that unit */
	struct mean count; /* without a value if the event was never counted */
	struct mean enabled, running;
	struct raw_count last;
};

struct counts {
	const struct event_list *events;
	enum count_split split;
	VEC(struct counts_row) rows; /* for each part in turn, one for each event */
	struct map parts;            /* numbers them by their thread or CPU */
	struct arena names;
	struct mean elapsed, user, system; /* seconds */
	VEC(double) each_elapsed;
	bool extrapolates; /* over the time that an event waited for a counter */
};

struct derived {
	double value;
	const char *unit; /* NULL if nothing can be derived */
	bool is_percent;
	int decimals;
};

void counts_init(struct counts *counts, const struct event_list *events,
		 const struct target *target, enum count_split split);
/* Adds, as one run, what the counters have counted since they were last read. */
void counts_read(struct counts *counts, const struct counters *counters);
/* The next reading is of these newly opened counters. */
void counts_rewind(struct counts *counts, const struct counters *counters);
/* Adds a time of one run, also to the events that show it. */
void counts_add_time(struct counts *counts, enum timer timer, double seconds);
/* Forgets the runs so far. */
void counts_clear(struct counts *counts);
/* A rate or ratio that puts the row's count in proportion. */
struct derived counts_derive(const struct counts *counts, const struct counts_row *row);
void counts_free(struct counts *counts);
