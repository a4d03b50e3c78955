/*
 * The thread that empties the rings into a bounded queue, and does whatever else cannot wait for
 * the queue's reader: timing threads, pacing, watching waits, and recovering lost mappings. It
 * reads /proc, but no disk.
 */
#pragma once

#include "util/capture/instruments.h"
#include "util/capture/pacing.h"
#include "util/workload/run.h"

struct drain_options {
	const struct header *header;
	/* The thread's alone until drain_take() has given NULL, or the drain has been freed. */
	struct instruments *instruments;
	struct run *run;
	struct pacing pacing;
	u64 cpu_time_interval; /* as in capture_options */
};

struct drain;

MUST_USE struct error *drain_start(const struct drain_options *options, struct drain **out);
/* The next round of records; there is one at least every 100 ms. NULL once the run is over. */
struct chunk *drain_take(struct drain *drain);
/* When the counters were stopped. Only after drain_take() has given NULL. */
u64 drain_ended_at(const struct drain *drain);
/* Ends the run early. Any thread may call it. */
void drain_stop(struct drain *drain);
void drain_free(struct drain *drain);
