/*
 * Which units may define a name, or have code from a file. Each function appends the root entry of
 * every such unit, in order. It may append others too, so the caller must still look inside.
 */
#pragma once

#include "util/dwarf/die.h"

/* With `templates`, the name also stands for its instances, "name<...>". */
void units_with_name(Dwarf *dwarf, int tag, const char *name, bool templates, die_vec *units);
void units_with_file(Dwarf *dwarf, const char *file, die_vec *units);
