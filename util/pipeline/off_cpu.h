/* Time off the CPU: the stack from when a thread blocks, weighed by how long until it runs. */
#pragma once

#include "util/pipeline/pipeline.h"

struct off_cpu {
	struct event *sampled; /* context switches */
	struct event *written; /* the same in the output, where periods are nanoseconds */
	struct map waits;      /* by tid */
};

/* Makes an output event the one that perf knows as off-CPU time. */
void off_cpu_convert(struct perf_event_attr *attr);
/* Follows an item. True if it is used up; `*ended` then has an event if a wait is over. */
bool off_cpu_follow(struct off_cpu *off_cpu, const struct item *item, struct sample *ended);
/* Ends the waits that are still open, one a call, starting with `*position` 0. */
bool off_cpu_end_next(struct off_cpu *off_cpu, u64 now, size_t *position, struct sample *ended);
void off_cpu_free(struct off_cpu *off_cpu);
