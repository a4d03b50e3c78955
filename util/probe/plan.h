/* Turns what the user typed into the lines that tracefs takes. It changes nothing. */
#pragma once

#include "util/probe/sites.h"

struct definition {
	const char *group, *event;
	const char *location;  /* "SYMBOL+OFFSET" or "PATH:0xOFFSET" */
	const char *arguments; /* each after a blank */
	const char *where;     /* for people */
	bool returns;
};

/* Definitions with the same group and event are the sites of one event. */
struct plan {
	VEC(struct definition) definitions;
	bool user;
	/* Whether someone else has a name; NULL if nobody is to be asked. */
	bool (*is_taken)(const char *group, const char *event);
	bool rename; /* then number the event, instead of failing */
};

/* The strings belong to the subject. */
MUST_USE struct error *plan_add(struct plan *plan, struct probed_binary *probed,
				const struct probe_spec *spec);
/* Whether a definition is the first of its event's. */
bool plan_starts_event(const struct plan *plan, const struct definition *definition);
size_t plan_count_places(const struct plan *plan, const struct definition *first);
/* The line for tracefs, which the caller frees. */
NEVER_NULL char *definition_text(const struct definition *definition);
