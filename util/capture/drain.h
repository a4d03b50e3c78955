/* The thread that empties the rings into a bounded queue. It never waits for a file. */
#pragma once

#include "util/capture/counters.h"
#include "util/capture/ring.h"
#include "util/capture/run.h"

struct drain_options {
	const ring_vec *rings;
	u32 dump_size;
	/* The thread's alone until it has been freed. */
	struct run *run;
	const struct counters *counters;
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
