/* Puts into words what a recording lacks, and what to do about it, for `record` and `report`. */
#pragma once

#include "util/pipeline/pipeline.h"

/* Appends a sentence on the reasons for an event's unsampled time, and their remedies. */
void gaps_explain_unsampled(const struct pipeline *pipeline, const struct event *event,
			    bool lost_samples, struct buffer *out);

/* Something that a recording lacks. It is in parts, for a view that has room only for the first. */
struct gap {
	const char *summary; /* a sentence without its full stop */
	const char *extent;  /* the rest of that sentence, such as ", in libc.so.6"; may be NULL */
	const char *advice;  /* whole sentences; may be NULL */
};

typedef VEC(struct gap) gap_vec;

/* Appends a gap for each kind of thread, process or mapping that the recording missed. */
void gaps_of_pipeline(const struct pipeline *pipeline, struct arena *arena, gap_vec *gaps);
/* Appends one if a program ran so many times that its runs need telling apart. */
void gaps_of_reruns(const struct reruns *reruns, struct arena *arena, gap_vec *gaps);
/* All its parts, without a newline. */
NEVER_NULL const char *gap_text(const struct gap *gap, struct arena *arena);
