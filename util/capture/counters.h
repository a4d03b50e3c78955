/* Events opened on a target: one descriptor for each event, thread and CPU. */
#pragma once

#include "util/base/map.h"
#include "util/capture/events.h"
#include "util/capture/target.h"

struct counter {
	int fd;
	u32 spec; /* an index in the event list */
	int cpu;  /* -1 for any */
};

struct counters_options {
	const struct target *target;
	pid_t workload;
	/* For rings. Otherwise events that the machine lacks are marked, not refused. */
	bool sampling;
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
void counters_enable(const struct counters *counters, bool on);
void counters_close(struct counters *counters);
