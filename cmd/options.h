/* Groups of options that several commands take. Each says what its argp input is. */
#pragma once

#include "cmd/command.h"
#include "util/capture/capture.h"
#include "util/profile/profile.h"

/* struct search_options. Each includes the one before. */
extern const struct argp cache_argp;   /* --buildid-dir */
extern const struct argp guest_argp;   /* --guestmount and its like */
extern const struct argp symbols_argp; /* --symfs, --kallsyms, --vmlinux */
extern const struct argp search_argp;  /* -k */

struct reading {
	const char *input;
	struct filter filter;
	struct profile_options profile;
};

/* struct reading, zeroed. */
extern const struct argp choosing_argp; /* the filters, --no-inline, and search_argp */
extern const struct argp reading_argp;  /* the same, and -i */
void reading_free(struct reading *reading);

/* struct target. It takes the rest of the command line as the workload. */
extern const struct argp target_argp;

struct sampling_request {
	struct event_list events;
	struct sampling sampling;
	bool force_libunwind;
};

/* struct sampling_request: -e, -F, -c, -m, -g, --call-graph, --unwinder. */
extern const struct argp sampling_argp;
/* Whether the value of --unwinder is libunwind. */
bool usage_unwinder(const char *name);
