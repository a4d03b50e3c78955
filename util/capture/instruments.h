/* Everything that a capture has open in the kernel: rings, counters and side events. */
#pragma once

#include "util/capture/cmdlines.h"
#include "util/capture/cpu_times.h"
#include "util/capture/ring.h"
#include "util/capture/sampling.h"
#include "util/events/counters.h"

/* Events that take no samples, and are there for the other records that they write. */
struct side_events {
	struct event_list list;
	struct counters counters; /* none if they are not in use */
};

struct instruments {
	ring_vec rings;
	u32 dump_size;
	struct counters counters; /* of the events that the user asked for */
	/* Apart from those, so that the kernel tells a lost sample from a lost mapping. */
	struct side_events trackers; /* mappings, names, forks and exits */
	struct side_events switches;
	struct side_events payloads; /* the helper writes through these */
	/* For --args: these wake the drain at each exec, as the process may last only a moment. */
	struct side_events execs;
	ring_vec exec_rings; /* none without --args */
	struct cmdlines cmdlines;
	struct cpu_times times; /* of no threads when it is CPUs that are watched */
	bool guards_originals;  /* each thread that events are opened on gets a swap guard */
};

struct instruments_options {
	const struct target *target;
	pid_t workload; /* 0 if it is yet to be forked */
	bool may_raise_rate;
	const struct sampling *sampling;
	struct event_list *events;
};

/*
 * Opens them disabled, and adds the events to `header`. Close them even after a failure. The header
 * also gets the BPF helper, if there is one, for the caller to free.
 */
MUST_USE struct error *instruments_open(struct instruments *instruments,
					const struct instruments_options *options,
					struct header *header);
/* Starts counters that the workload's exec does not, and the timing of threads. */
void instruments_begin(struct instruments *instruments, struct buffer *out);
/* The counters that report mappings. */
const struct counters *instruments_trackers(const struct instruments *instruments);
/* Appends a LOST_SAMPLES record for each event, if anything was lost. */
void instruments_write_losses(const struct instruments *instruments, const struct header *header,
			      struct buffer *out);
void instruments_close(struct instruments *instruments);
