/* The target of a measurement: a command, running tasks, CPUs or cgroups; and for how long. */
#pragma once

#include "util/base/arena.h"
#include "util/base/error.h"

struct target {
	char **command; /* NULL-terminated, or NULL. With another target it only sets the time. */
	u32_vec pids, tids, cpus;
	name_vec cgroups;
	bool all_cpus;
	bool no_inherit;     /* leave out child processes, existing and later */
	bool best_effort;    /* pass over tasks that cannot be watched */
	u64 delay, duration; /* nanoseconds */
	struct arena strings;
};

static inline bool target_has_tasks(const struct target *target)
{
	return target->pids.len || target->tids.len;
}

/* Whether it is CPUs that are watched, whatever runs on them. */
static inline bool target_is_machine(const struct target *target)
{
	return !target_has_tasks(target) &&
	       (target->all_cpus || target->cpus.len || target->cgroups.len);
}

/* Refuses a target that is missing, contradictory or not there. */
MUST_USE struct error *target_check(const struct target *target);
/* The online CPUs that it covers. */
u32_vec target_cpus(const struct target *target);
/* Its pids and, unless it says not, the descendants that they have now. Never mprof itself. */
u32_vec target_processes(const struct target *target);
/* Appends the threads of those, and its tids. */
void target_threads(const struct target *target, u32_vec *tids);
/* Whether the user named this thread or its process, rather than an ancestor. */
bool target_names(const struct target *target, u32 tid);
MUST_USE struct error *target_open_cgroup(const char *name, int *fd);
