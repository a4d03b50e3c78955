/*
 * Choosing the compilation units worth parsing. A kernel has thousands, and searching their raw
 * bytes for a reference to a name rules most of them out far faster than libdw can walk them.
 */
#pragma once

#include "util/probe/die.h"
#include "util/probe/probed_binary.h"

/* Each appends, in order, all the units that might qualify, and perhaps others. */
void units_with_name(struct probed_binary *probed, int tag, const char *name, die_vec *units);
void units_with_file(struct probed_binary *probed, const char *file, die_vec *units);

bool units_find_address(struct probed_binary *probed, u64 address, Dwarf_Die *unit);
/* The full definition of a type, or any entry for an external variable, from whichever unit has
 * one. */
bool units_find_definition(struct probed_binary *probed, int tag, const char *name,
			   Dwarf_Die *found);
