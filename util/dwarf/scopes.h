/*
 * What is around an address. A unit is one compiled source file. It holds functions, and a function
 * holds scopes: blocks, and the calls that were inlined into it, which hold more of both.
 *
 * Each unit and function is indexed when an address first falls in it.
 */
#pragma once

#include "util/base/map.h"
#include "util/base/ranges.h"
#include "util/dwarf/die.h"

struct inlined_call {
	Dwarf_Die die;
	u32 caller;       /* one past the call that this is inside; 0 if there is none */
	const char *name; /* not set here: the user of the index may keep it */
};

struct compiled_function {
	Dwarf_Die die;
	VEC(struct inlined_call) calls;
	range_vec call_ranges;
	bool indexed;
};

struct compiled_unit {
	Dwarf_Die die;
	Dwarf_Die die_with_lines; /* not set here: see debuginfo.c */
	bool lacks_split_unit;    /* its entries are in a .dwo or .dwp file that was not found */
	VEC(struct compiled_function) functions;
	range_vec function_ranges;
	enum {
		FUNCTIONS_NOT_INDEXED,
		FUNCTIONS_IN_NAMESPACES, /* and at the top of the unit */
		FUNCTIONS_ALL,
	} indexed;
};

/* Set `dwarf`, and leave the rest zero. */
struct scope_index {
	Dwarf *dwarf;
	u64_vec unit_offsets;
	range_vec unit_ranges;
	bool has_all_units;
	struct map units; /* by offset */
};

void scope_index_free(struct scope_index *index);

/* These return NULL if there is none. A function lasts until the next is looked up. */
struct compiled_unit *scopes_unit_at(struct scope_index *index, u64 address);
struct compiled_function *scopes_function_at(struct compiled_unit *unit, u64 address);
/* The innermost call around an address, and the one around a call. */
struct inlined_call *scopes_call_at(struct compiled_function *function, u64 address);
struct inlined_call *scopes_caller(struct compiled_function *function,
				   const struct inlined_call *call);

/*
 * The block directly inside a scope that is around an address, or the inlined call if `calls`. This
 * needs no index, which leaves blocks out since only variables depend on them.
 */
bool scopes_child_at(Dwarf_Die *scope, u64 address, bool calls, Dwarf_Die *child);

/* The entry that has a unit's children: that in its .dwo or .dwp file, or else its own. */
Dwarf_Die unit_contents(Dwarf_Die *unit);

/* Types whose methods may be defined inside them. Rust does so, and GCC for a lambda. */
static inline bool tag_may_have_methods(int tag)
{
	return tag_is_aggregate(tag) || tag == DW_TAG_enumeration_type;
}
