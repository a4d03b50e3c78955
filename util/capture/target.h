/* What to watch, and for how long. */
#pragma once

#include "util/base/arena.h"
#include "util/base/error.h"

struct target {
	char **command; /* NULL-terminated, or NULL. With another target it only sets the time. */
	u32_vec pids, tids, cpus;
	name_vec cgroups;
	bool all_cpus;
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
/* Appends the threads that its pids and tids have now. */
void target_threads(const struct target *target, u32_vec *tids);
MUST_USE struct error *target_open_cgroup(const char *name, int *fd);
void target_free(struct target *target);

/* Appends the numbered entries of /proc, or those of a process's task directory. */
void proc_list_processes(u32_vec *pids);
void proc_list_threads(u32 pid, u32_vec *tids);
/* Appends a process and its descendants, parents first. */
void proc_list_family(u32 ancestor, u32_vec *pids);
/* A thread's process; 0 if it is gone. */
u32 proc_process_of(u32 tid);
