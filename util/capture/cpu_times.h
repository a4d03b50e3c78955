/*
 * The recorded threads that are alive, and the CPU time of each, so that a report can show the part
 * that no sample saw.
 *
 * A thread's time is the scheduler's account of it, as last read from /proc, plus its runs since
 * then, from SWITCH records. So /proc is needed only at the ends, and while such records are
 * missing. The kernel's inherit_stat would be simpler, but it writes to one CPU's ring from
 * another.
 *
 * A thread whose children exit is also given a swap guard. When a child has inherited all of its
 * parent's events, the kernel saves time at a switch between the two by swapping their events. A
 * child that then exits takes along the progress towards the parent's next sample, so a thread that
 * starts many is hardly ever sampled. The guard is one event that is not inherited, which stops the
 * swapping for the thread and its later children. Their switches then cost up to five times as
 * much.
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

	struct map threads; /* by tid */
	VEC(struct change_of_state) pending;
	bool switches_off;
	bool missed_switches; /* since /proc was last read */
	u64 next_reading;     /* the earliest that it may be read for that reason */
};

/* Adds a thread that exists already. A `guarded` one gets its guard now. */
void cpu_times_attach(struct cpu_times *times, u32 tid, bool guarded);
/* Takes in any record. Those of different CPUs may come in any order. */
void cpu_times_note(struct cpu_times *times, const struct record *record,
		    const struct sample *trailer);
/* Says that some SWITCH records are missing from `time` on. */
void cpu_times_note_gap(struct cpu_times *times, u64 time);
/* Says that they have just been turned off, or on again. */
void cpu_times_note_switches(struct cpu_times *times, bool off);
/* Acts on what happened before `until`, which must all be noted. Reports threads that exited. */
struct activity cpu_times_advance(struct cpu_times *times, u64 until, struct buffer *out);

/* Reports what each living thread has used since its last report. */
void cpu_times_report(struct cpu_times *times, struct buffer *out);
/* Reports nothing for each instead, so that its time counts from now. */
void cpu_times_restart(struct cpu_times *times, struct buffer *out);
/* Appends the processes that have living threads. */
void cpu_times_list_processes(const struct cpu_times *times, u32_vec *pids);
void cpu_times_free(struct cpu_times *times);
