/*
 * Start here. This folder turns a probe expression, which is what the user types, into
 * definitions, which are the lines that tracefs takes:
 *
 *	vfs_read file->f_flags    becomes    p:probe/vfs_read vfs_read+0 f_flags=+64(%di):x32
 *
 * 1. syntax.h parses the expression into a point ("vfs_read") and arguments ("file->f_flags").
 * 2. probed_binary.h opens the kernel, module or program, with its symbols and its DWARF.
 * 3. sites.h finds the sites: the instructions that the point stands for. There are several if the
 *    compiler inlined or copied the code. It asks instances.h for the copies of a function,
 *    statements.h for where a line starts, and control_flow.h for what only the code can tell.
 * 4. fetch.h turns each argument, at each site, into a fetch: the kernel's way to say where a value
 *    is ("+64(%di):x32"). It asks variables.h what a name means there, and place.h where that is.
 * 5. plan.c, declared below, names the events and their fields, and makes a definition of each
 *    site. Nothing has been changed so far, and `probe -D` stops here.
 * 6. registry.h writes the definitions to tracefs. It also lists and deletes probes.
 *
 * show.h uses the same stages to list the functions, lines and variables that could be probed.
 */
#pragma once

#include "util/probe/probed_binary.h"
#include "util/probe/syntax.h"

struct definition {
	const char *group, *event;
	const char *location;  /* "SYMBOL+OFFSET" or "PATH:0xOFFSET" */
	const char *arguments; /* in a plan, each comes after a blank */
	const char *function;  /* the demangled symbol that it is in, for messages */
	const char *where;     /* the same with the offset */
	bool returns;
};

/* The definitions to add. Those with the same group and event are the sites of one event. */
struct probe_plan {
	VEC(struct definition) definitions;
	bool user; /* uprobes, not kprobes */
	/* Whether an event of that name exists already; NULL if that does not matter. */
	bool (*is_taken)(const char *group, const char *event);
	bool rename; /* if so, number the new event instead of failing */
};

/* Adds the definitions of one expression. Their strings belong to the probed binary. */
MUST_USE struct error *plan_add(struct probe_plan *plan, struct probed_binary *probed,
				const struct probe_spec *spec);
/* Whether a definition is the first of its event's. */
bool plan_starts_event(const struct probe_plan *plan, const struct definition *definition);
/* How many sites the event has that starts with `first`. */
size_t plan_count_places(const struct probe_plan *plan, const struct definition *first);
/* The line for tracefs, which the caller frees. */
NEVER_NULL char *definition_text(const struct definition *definition);
