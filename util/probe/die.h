/* Questions about one DWARF entry. Attributes are inherited from its origin or declaration. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "util/base/arena.h"

/* No real program nests scopes or types so deep; damaged DWARF may. */
enum {
	DIE_MAX_DEPTH = 128
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define die_foreach_child(child, parent)                                                   \
	for (Dwarf_Die child, *child##_left = dwarf_child(parent, &child) ? NULL : &child; \
	     child##_left; child##_left = dwarf_siblingof(&child, &child) ? NULL : &child)
/* NOLINTEND(bugprone-macro-parentheses) */

const char *die_string(Dwarf_Die *die, unsigned attribute);
u64 die_number(Dwarf_Die *die, unsigned attribute, u64 fallback);
bool die_is_named(Dwarf_Die *die, const char *name);
/* The path that DW_AT_decl_file or DW_AT_call_file stands for; "" if there is none. */
NEVER_NULL const char *die_file(Dwarf_Die *die, unsigned attribute);
/* Where a function was written. */
NEVER_NULL const char *die_source_file(Dwarf_Die *function);
int die_source_line(Dwarf_Die *function);
/* The entry that an attribute refers to. `out` may be `die`. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out);
/* The abstract entry that this is an instance of, or else itself. */
Dwarf_Die die_origin(Dwarf_Die *die);
/* Where a function or an inlined call begins. */
bool die_entry(Dwarf_Die *die, u64 *address);

/* Its type, without typedefs and qualifiers. False for void. `type` may be `die`. */
bool die_type(Dwarf_Die *die, Dwarf_Die *type);
/* Its type, as C would write it. */
NEVER_NULL const char *die_type_name(Dwarf_Die *die, struct arena *arena);
/* The same for an entry that is a type. */
NEVER_NULL const char *type_name(Dwarf_Die *type, struct arena *arena);

static inline bool type_is_aggregate(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}
