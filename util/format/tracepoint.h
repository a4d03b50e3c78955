/* The tracing data of a recording: how to name its tracepoints and print their fields. */
#pragma once

#include "util/format/sample.h"

#define TRACING_MAGIC "\027\010\104tracing"

struct tracepoints;

/* NULL if the recording has no usable tracing data. */
struct tracepoints *tracepoints_load(const struct header *header);
void tracepoints_free(struct tracepoints *tracepoints);
DEFINE_DROP(tracepoints)

/* Appends a sample's fields, as the event's own format prints them, made safe. */
void tracepoints_print(struct tracepoints *tracepoints, const struct sample *sample,
		       struct buffer *out);

/* Names the tracepoint events that the recording left unnamed. */
void tracepoints_name_events(struct header *header);
