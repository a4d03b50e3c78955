/*
 * The filter holds the options that choose which samples a command reads, such as --pid and --time.
 * An empty list lets everything through.
 */
#pragma once

#include <regex.h>

#include "util/pipeline/pipeline.h"

enum time_unit {
	TIME_ABSOLUTE, /* nanoseconds, as recorded */
	TIME_RELATIVE, /* nanoseconds from the first sample, modulo 2^64 */
	TIME_FRACTION, /* billionths of the recording's length */
};

struct time_range {
	u64 from, to; /* both included */
	enum time_unit unit;
};

struct filter {
	name_vec events, comms, dsos, symbols;
	u32_vec pids, tids, cpus;
	VEC(struct time_range) times;
	bool host, guest; /* with neither, as with both, every machine passes */
	bool has_focus, has_ignore;
	regex_t focus, ignore; /* keep, or drop, the stacks with a function that matches */
	struct arena strings;
};

/* "+START,+STOP" from the first sample, and perf's "START,STOP", "10%-20%" and "10%/2". */
MUST_USE struct error *filter_add_times(struct filter *filter, const char *text);
MUST_USE struct error *filter_set_regex(regex_t *regex, bool *is_set, const char *pattern);
void filter_free(struct filter *filter);

/* Whether it chooses by anything but the event. */
bool filter_narrows(const struct filter *filter);
/* Whether a sample passes, leaving aside its time and its frames. */
bool filter_passes(const struct filter *filter, const struct item *item);
/*
 * Whether its time passes. A wait is cut down to its part inside the ranges. `epoch` is the time of
 * the recording's first sample.
 */
bool filter_clip_time(const struct filter *filter, const struct header *header, u64 epoch,
		      struct sample *sample);
/* Whether samples pass that were taken in this function. `dso` and `path` name its binary. */
bool filter_passes_leaf(const struct filter *filter, const char *symbol, const char *dso,
			const char *path);
/* Whether a name from the command line means the binary with this `dso` and path. */
bool filter_names_binary(const char *name, const char *dso, const char *path);
/* Fails if it chooses by something that the recording does not say. */
MUST_USE struct error *filter_check(const struct filter *filter, const struct header *header);
