/* From a probe point to the instructions that it stands for. */
#pragma once

#include "util/probe/die.h"
#include "util/probe/probed_binary.h"
#include "util/probe/syntax.h"

struct probe_site {
	u64 address;
	const struct symbol *symbol;
	/* From the compiled function in, through inlined calls and blocks. None without DWARF. */
	Dwarf_Die *scopes;
	u32 depth;
	u32 function; /* which of them the user meant: the variables from there on are in view */
	int line;     /* in the function's file; 0 unless it was found by line */
	bool at_entry, at_return;
	bool by_convention; /* parameters are taken from where the caller put them */
};

typedef VEC(struct probe_site) site_vec;

static inline Dwarf_Die *site_function(const struct probe_site *site)
{
	return &site->scopes[site->function];
}

/* Whether none of the compiled function has run yet. */
static inline bool site_is_first_instruction(const struct probe_site *site)
{
	return site->address == site->symbol->start;
}

/* Gives at least one, sorted by address, or says what there is instead. */
MUST_USE struct error *sites_find(struct probed_binary *probed, const struct probe_point *point,
				  bool with_scopes, site_vec *sites);
/* The start of each instance of the point's function, or of each function in its file. */
MUST_USE struct error *sites_find_instances(struct probed_binary *probed,
					    const struct probe_point *point, bool with_scopes,
					    site_vec *sites);
/* "symbol+offset", for people. */
NEVER_NULL const char *site_name(struct probed_binary *probed, const struct probe_site *site);
