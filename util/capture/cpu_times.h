/*
 * The CPU time of each recorded thread, so that a report can show the part that no sample saw.
 *
 * A thread gets a clock, an event of its own that nothing inherits, as soon as it is seen alive.
 * Its time before that, which for a short thread is all of it, is summed from SWITCH records. The
 * kernel's inherit_stat would be simpler, but many kernels since 5.13 never report it.
 *
 * The clock has a second job. When all of a thread's events are inherited, the kernel swaps them
 * with its child's at a switch. The child then exits with the progress towards the parent's next
 * sample, and a thread that starts many is hardly ever sampled. One event of its own prevents that.
 */
#pragma once

#include "util/format/record.h"

/* What the threads did since it was last asked. */
struct activity {
	u64 switches, births;
	u64 short_lives; /* threads that exited after less than SHORT_LIFE of CPU time */
	u64 short_time;  /* what those used */
};

#define SHORT_LIFE (4 * NSEC_PER_MSEC)

struct cpu_times {
	const struct event *event; /* whose READ records carry the times; NULL to write none */
	bool ignores_children;     /* processes, as opposed to threads */
	struct map threads;        /* by tid */
	u32_vec newborn;           /* tids that have no clock yet */
	VEC(struct change_of_state) pending;
};

/* Gives an existing thread its clock. That must come before any event that it is to pass on. */
void cpu_times_attach(struct cpu_times *times, u32 tid, bool from_exec);
/* Takes in any record. Those of different CPUs may come in any order. */
void cpu_times_note(struct cpu_times *times, const struct record *record,
		    const struct sample *trailer);
/* Says that SWITCH records are missing from `time` on, so no run that began before can be timed. */
void cpu_times_note_gap(struct cpu_times *times, u64 time);
/* Acts on what happened before `until`, which must all be noted. Reports threads that exited. */
struct activity cpu_times_advance(struct cpu_times *times, u64 until, struct buffer *out);

/* Reports what each living thread has used since its last report. */
void cpu_times_report(struct cpu_times *times, struct buffer *out);
/* Reports nothing for each instead, so that its time counts from now. */
void cpu_times_restart(struct cpu_times *times, struct buffer *out);
/* Appends the processes that have living threads. */
void cpu_times_list_processes(const struct cpu_times *times, u32_vec *pids);
void cpu_times_free(struct cpu_times *times);
