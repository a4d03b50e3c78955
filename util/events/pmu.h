/* What sysfs says about PMUs, the performance monitoring units that provide events. */
#pragma once

#include <linux/perf_event.h>

#include "util/base/arena.h"
#include "util/base/error.h"

struct pmu {
	const char *name;
	u32 type;
	const char *cpus; /* a list of those that it works on; NULL for all */
	bool is_core;     /* of one type of core, which `cpus` lists */
	bool is_offline;  /* it is of a type of core, and none of those is online */
};

typedef VEC(struct pmu) pmu_vec;

/* Whether it counts for a socket or the like, and so for no task. `pmu` may be NULL. */
static inline bool pmu_is_machine_wide(const struct pmu *pmu)
{
	return pmu && pmu->cpus && !pmu->is_core;
}

/* In order of name. Strings belong to the arena. */
pmu_vec pmus_list(struct arena *arena);
/* Appends the names in one of a PMU's directories: "events" or "format". */
void pmu_list_names(const struct pmu *pmu, const char *directory, struct arena *arena,
		    name_vec *names);
/* The text of one of a PMU's files, for the caller to free; NULL if there is none. */
char *pmu_read(const struct pmu *pmu, const char *directory, const char *name);
/* Whether `name` is the PMU's, or stands for all of its kind, as "imc" does for "uncore_imc_0". */
bool pmu_answers_to(const struct pmu *pmu, const char *name);
/* Finds the raw config that stands for a generic event on an arm64 PMU. False on any other. */
bool pmu_find_arm_event(const struct pmu *pmu, const struct perf_event_attr *generic, u64 *config);
/* Applies "term=value", "term" or the name of one of the PMU's events. */
MUST_USE struct error *pmu_apply_term(const struct pmu *pmu, const char *term,
				      struct perf_event_attr *attr);
