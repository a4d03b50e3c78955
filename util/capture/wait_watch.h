/*
 * Gets the stacks of waits at a bounded cost, for util/pipeline/off_cpu.h. It runs in the drain.
 *
 * The kernel's samples of switches and wake-ups take some microseconds each, so they have a budget,
 * and are turned off while that is spent. An ordinary user has none at all. A wait that began
 * without such a sample has its stack read from /proc: always if it lasts long, and else by chance.
 */
#pragma once

#include "util/events/counters.h"
#include "util/format/record.h"
#include "util/workload/run.h"

struct wait_watch;

NEVER_NULL struct wait_watch *
wait_watch_new(const struct header *header, const struct counters *counters, const struct run *run);
void wait_watch_free(struct wait_watch *watch);
DEFINE_DROP(wait_watch)

/* Takes in any record. Those of different CPUs may come in any order. */
void wait_watch_note(struct wait_watch *watch, const struct record *record,
		     const struct sample *sample);
/* Says that records may be missing from `time` until now. */
void wait_watch_note_gap(struct wait_watch *watch, u64 time, struct buffer *out);
/* After each round of measuring: reads stacks, and turns the kernel's samples off or on. */
void wait_watch_update(struct wait_watch *watch, struct buffer *out);
/* How many milliseconds the next round can wait, up to `most`. */
int wait_watch_patience(const struct wait_watch *watch, int most);
/* Ends the waits that are still open. */
void wait_watch_end(struct wait_watch *watch, u64 time, struct buffer *out);
