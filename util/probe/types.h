/* The types of variables, for messages and for choosing how to read them. */
#pragma once

#include "util/base/arena.h"
#include "util/dwarf/die.h"

/* A type as C would write it, without qualifiers; safe to print. */
NEVER_NULL const char *type_name(Dwarf_Die *type, struct arena *arena);
/* The same for the type of a variable. */
NEVER_NULL const char *type_name_of(Dwarf_Die *variable, struct arena *arena);
bool type_is_signed(Dwarf_Die *type);

static inline bool type_is_aggregate(Dwarf_Die *type)
{
	return tag_is_aggregate(dwarf_tag(type));
}

static inline bool type_is_pointer(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_pointer_type;
}

static inline bool type_is_array(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_array_type;
}

static inline bool type_is_float(Dwarf_Die *type)
{
	return die_number(type, DW_AT_encoding, 0) == DW_ATE_float;
}
