/*
 * DWARF is a tree of entries (DIEs), each with a tag and attributes. This reads one entry, and
 * walks the tree below it. A compiled copy of a function has few attributes of its own. It inherits
 * the rest from its origin, which describes the function apart from any code, or its declaration.
 */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "util/base/vec.h"

/* No real program nests scopes or types so deep; damaged DWARF may. */
enum {
	DIE_MAX_DEPTH = 512
};

typedef VEC(Dwarf_Die) die_vec;

/* These read an attribute, which may be inherited. */
const char *die_string(Dwarf_Die *die, unsigned attribute);
u64 die_number(Dwarf_Die *die, unsigned attribute, u64 fallback);
/* The entry that an attribute refers to. `out` may be `die`. */
bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out);
/* Its type, without typedefs and qualifiers. False for void. `type` may be `die`. */
bool die_type(Dwarf_Die *die, Dwarf_Die *type);

bool die_is_named(Dwarf_Die *die, const char *name);
/* Its origin, or else itself. */
Dwarf_Die die_origin(Dwarf_Die *die);
/* The address where a function or an inlined call begins. */
bool die_entry(Dwarf_Die *die, u64 *address);

/* One of the runs of addresses that an entry's code takes. Zeroed, it is before the first. */
struct die_range {
	Dwarf_Addr start, end;
	Dwarf_Addr base; /* these two are libdw's position in the list */
	ptrdiff_t next;
};

static inline bool die_next_range(Dwarf_Die *die, struct die_range *range)
{
	range->next = dwarf_ranges(die, range->next, &range->base, &range->start, &range->end);
	return range->next > 0;
}

static inline bool die_is_declaration(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_declaration);
}

static inline bool tag_is_block(int tag)
{
	return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static inline bool tag_is_namespace(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module;
}

static inline bool tag_is_aggregate(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* Declares `child` as each child of an entry in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define die_foreach_child(child, parent)                                                   \
	for (Dwarf_Die child, *child##_left = dwarf_child(parent, &child) ? NULL : &child; \
	     child##_left; child##_left = dwarf_siblingof(&child, &child) ? NULL : &child)
/* NOLINTEND(bugprone-macro-parentheses) */

/*
 * Visits the children of a root, and those of each entry that the caller enters, parents first:
 *
 *	for (Dwarf_Die *die = die_walk_first(&walk, unit); die; die = die_walk_next(&walk))
 *		walk.enter = dwarf_tag(die) == DW_TAG_namespace;
 */
struct die_walk {
	Dwarf_Die path[DIE_MAX_DEPTH]; /* from the root to the current entry, path[depth] */
	u32 depth;
	bool enter; /* set it to visit the current entry's children next */
};

Dwarf_Die *die_walk_first(struct die_walk *walk, const Dwarf_Die *root);
Dwarf_Die *die_walk_next(struct die_walk *walk);
