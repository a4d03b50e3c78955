/*
 * Chooses what the user left open: the event, its rate, the size of the rings, and the size of the
 * dump, which is the copy of the stack in each sample. It then fills in the kernel's attrs.
 */
#pragma once

#include "util/events/events.h"
#include "util/workload/target.h"

enum call_graph {
	CALL_GRAPH_DWARF,
	CALL_GRAPH_FP,
	CALL_GRAPH_RAW,
	CALL_GRAPH_NONE
};

/* What the user asked for. mprof chooses anything that is left zero. */
struct sampling {
	u64 frequency, period;
	size_t ring_size; /* a power of two, in bytes */
	enum call_graph call_graph;
	u32 dump_size;
	const char *modifier; /* "u" or "k" for every event; may be NULL */
	bool data_addresses, thread_counts;
	bool off_cpu, guests, arguments, no_bpf;
};

/* Adds the default event if there is none, and what --off-cpu needs. */
MUST_USE struct error *sampling_choose_events(const struct sampling *sampling,
					      const struct target *target,
					      struct event_list *events);
/* The size of ring that would ride out a stall of the recorder. */
size_t sampling_ring_size(const struct sampling *sampling, const struct event_list *events,
			  size_t cpus, bool has_helper);
/* The stack copy that rings of the size obtained can afford; 0 if there is to be none. */
u32 sampling_dump_size(const struct sampling *sampling, const struct event_list *events,
		       size_t ring_size);
/* Whether the first event is a clock whose rate the user left open. Ask before completing it. */
bool sampling_rate_is_free(const struct sampling *sampling, const struct event_list *events);
/* The rate for short threads that the kernel allows, and that rings of this size can take. */
u64 sampling_raised_frequency(const struct perf_event_attr *attr, size_t ring_size);
/* Completes the attrs. */
void sampling_configure(const struct sampling *sampling, const struct target *target, u32 dump_size,
			struct event_list *events);
/* Makes an event report mappings, names, forks and exits. */
void sampling_track_tasks(struct perf_event_attr *attr);
