/* The events that this machine has. */
#pragma once

#include "util/events/events.h"

enum event_kind {
	EVENT_HARDWARE,
	EVENT_SOFTWARE,
	EVENT_CACHE,
	EVENT_PMU,
	EVENT_TRACEPOINT,
	EVENT_KINDS
};

struct catalog_entry {
	const char *name, *alias; /* the alias may be NULL */
	enum event_kind kind;
};

struct catalog {
	VEC(struct catalog_entry) entries;
	struct event_list events; /* owns the names */
};

/* Appends the events of one kind. Those for the CPU's counters are tried, not assumed. */
MUST_USE struct error *catalog_add(struct catalog *catalog, enum event_kind kind);
void catalog_free(struct catalog *catalog);
