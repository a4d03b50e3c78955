/*
 * The stage that turns context switches into waits (util/format/waits.h).
 *
 * SWITCH records give every wait's length, and say whether the thread was preempted. Its stack is
 * the kernel's sample as it was switched out, or else one that was read from /proc while it was
 * blocked. A sample of the sched_waking tracepoint gives its waker, and the moment from which it
 * waited only for a CPU. Short waits that have no stack are estimated (wait_examples.h).
 */
#pragma once

#include "util/pipeline/wait_queue.h"

struct off_cpu;

enum off_cpu_output {
	OFF_CPU_END,
	OFF_CPU_RECORD, /* the item has a record of the source's, and nothing else */
	OFF_CPU_WAIT,   /* it has the record and the sample of a wait or a waker */
};

NEVER_NULL struct off_cpu *off_cpu_new(const struct header *header);
void off_cpu_free(struct off_cpu *off_cpu);

/* Reads on from the source. A thread's waits come out before the record of its exit or exec. */
enum off_cpu_output off_cpu_next(struct off_cpu *off_cpu, struct source *source, struct item *item);
/* Shows it each of the source's samples, once unwound. True if that is used up. */
bool off_cpu_take_sample(struct off_cpu *off_cpu, const struct sample *sample);

/*
 * What a capture tells the stage, beside the kernel's records. A sample of `live.runqueue` is a
 * stack from /proc: its time is when reading that ended, and its period how long it took. It has
 * no ip if the thread was blocked, but reading was refused.
 * A mark is a SWITCH record of no thread or CPU, with one of these for its flags.
 */
enum off_cpu_mark {
	OFF_CPU_START,  /* the kernel's records are complete from now on */
	OFF_CPU_STOP,   /* they are no longer */
	OFF_CPU_UPDATE, /* a live view needs the part that has passed of each long wait */
};

void off_cpu_write_mark(struct buffer *out, const struct header *header, enum off_cpu_mark mark,
			u64 time);
