/*
 * From a probe point to its sites: the instructions that it stands for. An instance of a function
 * is one compiled copy of it, inlined or not.
 */
#pragma once

#include <assert.h>

#include "util/dwarf/lines.h"
#include "util/probe/probed_binary.h"
#include "util/probe/syntax.h"

struct probe_site {
	u64 address;
	const struct symbol *symbol;
	/* The compiled function, then the inlined calls and blocks in it. None without DWARF. */
	Dwarf_Die *scopes;
	u32 scope_count;
	u32 function; /* the scope that the user meant: the variables from there on are in view */
	int line;     /* in that function's file; 0 unless the site was found by such a line */
	bool at_entry, at_return;
	bool by_convention; /* parameters are taken from where the caller put them */
};

typedef VEC(struct probe_site) site_vec;

/* Gives at least one, sorted by address, or says what there is instead. */
MUST_USE struct error *sites_find(struct probed_binary *probed, const struct probe_point *point,
				  bool with_scopes, site_vec *sites);
/* The start of each instance of the point's function, or of each function in its file. */
MUST_USE struct error *sites_find_instances(struct probed_binary *probed,
					    const struct probe_point *point, bool with_scopes,
					    site_vec *sites);
/* "symbol+offset", for people. */
NEVER_NULL const char *site_name(struct probed_binary *probed, const struct probe_site *site);

static inline bool site_has_dwarf(const struct probe_site *site)
{
	return site->scope_count > 0;
}

static inline bool site_is_inlined(const struct probe_site *site)
{
	return site->function > 0;
}

static inline Dwarf_Die *site_function(const struct probe_site *site)
{
	assert(site->function < site->scope_count);
	return &site->scopes[site->function];
}

static inline const char *site_file(const struct probe_site *site)
{
	return die_source_file(site_function(site));
}

/* The line that the user counts from: the function's first, or 0 if they named only a file. */
static inline int site_line_base(const struct probe_site *site, const struct probe_point *point)
{
	return point->function ? die_source_line(site_function(site)) : 0;
}

/* Whether none of the compiled function has run yet. */
static inline bool site_is_first_instruction(const struct probe_site *site)
{
	return site->address == site->symbol->start;
}

static inline bool site_symbol_holds(const struct probe_site *site, u64 address)
{
	return address - site->symbol->start < site->symbol->size;
}
