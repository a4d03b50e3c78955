/*
 * The stage that turns context switches into waits. A wait is the time from when a thread blocks
 * until it runs again. The kernel samples the thread's stack as it is switched out, and a SWITCH
 * record says when it comes back. The two become one sample, whose period is the wait's length.
 * It is dated at the wait's end, which keeps the output in time order.
 */
#pragma once

#include "util/pipeline/item.h"

/* Zeroed, it is ready. */
struct off_cpu {
	struct map waits;     /* by tid: each thread's latest */
	struct buffer record; /* of the last wait to end */
	size_t next_to_end;   /* a position in `waits` */
};

/* Has the stage pair up this live event's samples, and marks it as perf marks off-CPU time. */
void off_cpu_claim_event(struct header *header, struct event *switches);
/* False if the item is used up. One that ends a wait is replaced by the wait's sample. */
bool off_cpu_filter(struct off_cpu *off_cpu, const struct header *header, struct item *item);
/* After the last record: ends one of the waits that are still open. False if there is none. */
bool off_cpu_end_next(struct off_cpu *off_cpu, const struct header *header, struct item *item);
void off_cpu_free(struct off_cpu *off_cpu);
