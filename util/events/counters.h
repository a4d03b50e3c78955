/* Events opened on a target: one descriptor for each event, thread and CPU. */
#pragma once

#include "util/base/map.h"
#include "util/bpf/helper.h"
#include "util/events/events.h"
#include "util/workload/target.h"

struct counter {
	int fd;
	u32 spec; /* an index in the event list */
	int cpu;  /* -1 for any */
	int tid;  /* the thread that it was opened on, if any */
	u64 id;   /* once it is connected to a ring */
};

struct counters_options {
	const struct target *target;
	pid_t workload; /* 0 for one that mprof is yet to fork, and that will inherit them */
	/* For rings. Otherwise events that the machine lacks are marked, not refused. */
	bool sampling;
	bool quiet; /* what there is to say about the target has been said */
	/* Is called with each thread before they are opened on it; may be NULL. */
	void (*before_thread)(void *context, u32 tid);
	void *context;
	const struct helper *helper; /* to attach to each; may be NULL */
};

struct counters {
	VEC(struct counter) all;
	struct event_list *events;
	bool starts_at_exec; /* or else with counters_enable() */
	bool user_only;      /* the kernel was left out for lack of permission */
	/* Threads born during the attach may have a counter of their own and an inherited one. */
	bool may_overlap;
};

/* Opens them disabled, adjusting each spec to what the kernel accepts. */
MUST_USE struct error *counters_open(struct counters *counters, struct event_list *events,
				     const struct counters_options *options);
void counters_enable(const struct counters *counters);
void counters_disable(const struct counters *counters);

struct counter_totals {
	u64 count, lost;
	bool knows_lost; /* from Linux 6.0 on */
};

/* The sum over one sampling event's counters. All zero for a group that samples as one. */
struct counter_totals counters_read(const struct counters *counters, u32 spec);
void counters_close(struct counters *counters);
