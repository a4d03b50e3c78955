/* Mapping records for kernel modules, whose coming and going the kernel does not report. */
#pragma once

#include <stdio.h>

#include "util/binary/kernel.h"

typedef VEC(struct loaded_module) module_vec;

/* Zeroed, it has seen nothing yet. */
struct module_tracker {
	module_vec known;
	char *list; /* holds their names */
	u64 checked_at, listed_at;
	s64 uevents;
	FILE *uevent_count;    /* kept open, as it is read many times a second */
	struct buffer pending; /* records of a time that the stream has not reached */
	u64 stream_time;       /* of the last sample passed on; the caller sets it */
};

/* Appends records for what has changed, up to `stream_time`. It is cheap when nothing has. */
void module_tracker_check(struct module_tracker *tracker, const struct search_options *search,
			  s32 machine, const struct header *header, struct buffer *out);
void module_tracker_free(struct module_tracker *tracker);
