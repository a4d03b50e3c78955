/* From the name that DWARF has for a source file to the file on this machine. */
#pragma once

#include "util/base/arena.h"
#include "util/dwarf/die.h"

/* The path when a unit was built: `file`, which may be relative to the compiler's directory. */
NEVER_NULL const char *source_path_as_built(Dwarf_Die *unit, const char *file, struct arena *arena);

/*
 * Looks in each of the user's directories for the longest tail of the path that is a file:
 * DIR/a/b/c.c, then DIR/b/c.c, then DIR/c.c. If there is none, returns `path`, which may not exist.
 */
NEVER_NULL const char *source_path_find(const char *path, const name_vec *directories,
					struct arena *arena);
