/* The tracing data of a recording: how to name its tracepoints and print their fields. */
#pragma once

#include "util/format/sample.h"

#define TRACING_MAGIC "\027\010\104tracing"

struct tracepoints;

/* Names the kernel function at an address, and moves the address to its start. NULL if unknown. */
typedef const char *kernel_namer(void *context, u64 *address);

/* NULL if the recording has no usable tracing data. */
struct tracepoints *tracepoints_load(const struct header *header);
void tracepoints_free(struct tracepoints *tracepoints);
DEFINE_DROP(tracepoints)

/* Appends a sample's fields, as the event's own format prints them, made safe. */
void tracepoints_print(struct tracepoints *tracepoints, const struct sample *sample,
		       kernel_namer *namer, void *context, struct buffer *out);

/* Names the tracepoint events that the recording left unnamed. */
void tracepoints_name_events(struct header *header);
