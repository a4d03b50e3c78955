/* Opening one counter, and saying why the kernel would not. */
#pragma once

#include "util/events/events.h"

/* The system call. Returns a descriptor, or -1 with errno set. */
int perf_event_open(struct perf_event_attr *attr, int pid, int cpu, int group, unsigned long flags);
int perf_event_paranoid(void);
/* The most samples a second that the kernel allows. */
u64 perf_event_max_rate(void);
bool has_hardware_counters(void);

/* Whether errno from opening an event means that this machine cannot count it. */
bool refusal_means_unsupported(int cause);
/* The cause and the fix. `pid` is -1 for a whole CPU or cgroup, 0 for mprof itself. */
NEVER_NULL struct error *refusal_explain(const struct event_spec *spec, int pid, int cause);
