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

enum script_time {
	TIME_AS_RECORDED,
	TIME_SINCE_FIRST,
	TIME_SINCE_PREVIOUS
};

struct script_options {
	struct script_fields fields;
	bool hide_call_graph, nanoseconds;
	enum script_time time;
	u64 record_types; /* a bit for each other type of record to print, */
	void (*add_record)(const struct header *header, const struct record *record,
			   const struct sample *trailer, struct buffer *out); /* with this */
	u64 max_frames; /* from the leaf; 0 for all */
	/* If not NULL, it is called before the first sample, by when a pipe's header has come. */
	void (*write_header)(const struct header *header, FILE *out);
};

/* Turns on what a profile must keep for these options, and off what it need not. */
void script_options_request(const struct script_options *script, struct profile_options *options);

/* Reads the profile's pipeline to its end. */
MUST_USE struct error *script_write(struct profile *profile, const struct script_options *options,
				    FILE *out);
