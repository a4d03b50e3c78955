/* Opening an event on a kernel or PMU that lacks some of what mprof would like. */
#pragma once

#include "util/events/events.h"

/* Where an event is to count: the other arguments of perf_event_open(2). */
struct event_scope {
	int pid, cpu;
	int leader; /* a descriptor, or -1 */
	unsigned long flags;
};

/* Opens it as it stands. Returns a descriptor, or -1 with errno set. */
int event_open(struct event_spec *spec, struct event_scope scope);
/* The same, but gives up as little as makes the kernel accept it. The spec keeps what worked. */
int event_open_with_fallbacks(struct event_spec *spec, struct event_scope scope);
/* Narrows it to user code and renames it, unless the user chose. Returns whether it changed. */
bool event_leave_out_kernel(struct event_list *events, struct event_spec *spec);

/* Whether this machine has the means to sample it. Permission is a separate question. */
bool event_can_be_sampled(struct event_spec spec);
/* Turns cycles into cpu-clock, with a note, if cycles cannot be sampled. Modifiers are kept. */
void event_list_fall_back_to_clock(struct event_list *events);
