/* Samples as text, in the layout of `perf script`. */
#pragma once

#include "util/profile/profile.h"

/* A set of fields, as bits. Without a list, each event shows those that it has. */
struct script_fields {
	u32 added, removed;
	bool only_added;
};

/* "comm,tid,ip", or "+pid,-period" to change the default. */
MUST_USE struct error *script_fields_parse(const char *list, struct script_fields *fields);
/* Turns on what a profile must keep for these fields, and off what it need not. */
void script_fields_request(const struct script_fields *fields, struct profile_options *options);

struct script_options {
	struct script_fields fields;
	bool nanoseconds;
	u64 max_frames; /* from the leaf; 0 for all */
};

/* Reads the profile's pipeline to its end. */
MUST_USE struct error *script_write(struct profile *profile, const struct script_options *options,
				    FILE *out);
