/* perf's event syntax. Documentation/mprof-list.1.scd has the grammar. */
#pragma once

#include "util/events/pmu.h"

enum {
	MAX_PRECISION = 3 /* of precise_ip */
};

/* A time that stat measures by itself, and shows as an event. To the kernel that is a dummy. */
enum timer {
	TIMER_NONE,
	TIMER_ELAPSED,
	TIMER_USER,
	TIMER_SYSTEM,
	TIMER_COUNT
};

struct event_spec {
	struct perf_event_attr attr;
	const char *name;
	const struct pmu *pmu; /* if the event belongs to one that sysfs lists */
	const char *unit;      /* if its PMU gives one, */
	double unit_scale;     /* with what a count is worth in it; else 0 */
	const char *filter;    /* of a tracepoint's fields, in the kernel's syntax; may be NULL */
	enum timer timer;
	bool has_modifiers;   /* at the end of its name */
	bool is_member;       /* of the group that the nearest earlier non-member leads */
	bool chose_privilege; /* with u, k or h, so it is not to be narrowed */
	bool chose_guest;     /* with G or H */
	bool chose_name;      /* with name= */
	bool max_precise;     /* P: as precise as the PMU allows */
	bool leader_samples;  /* S: only the leader interrupts, and reads the rest */
	bool becomes_waits;   /* it is one of those that --off-cpu adds */
	bool is_made_up;      /* mprof writes its samples, and the kernel is not asked for any */
	bool unsupported;     /* found when opening it */
	bool opens_raw;       /* the kernel refused the generic event in `attr`, */
	u64 raw_config;       /* and is asked for this one of `pmu` instead */
};

struct event_list {
	VEC(struct event_spec) specs;
	size_t latest; /* the first of those that were parsed last */
	pmu_vec pmus;
	struct arena arena;
};

/* A disabled event that counts nothing, and that any user who may profile can open. */
static inline struct perf_event_attr dummy_attr(void)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .disabled = 1,
					 .exclude_kernel = 1,
					 .exclude_hv = 1 };
}

static inline bool event_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* Whether it needs one of the CPU's own counters. */
static inline bool event_is_hardware(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
	       attr->type == PERF_TYPE_RAW;
}

/* Appends the events in a comma-separated list. Wildcards and hybrid CPUs make several of one. */
MUST_USE struct error *event_list_parse(struct event_list *list, const char *text);
/* Gives every event the modifier u or k. */
MUST_USE struct error *event_list_restrict(struct event_list *list, const char *modifier);
/* Adds a modifier to an event's name. */
void event_name_modifier(struct event_list *list, struct event_spec *spec, const char *modifier);
void event_list_free(struct event_list *list);
