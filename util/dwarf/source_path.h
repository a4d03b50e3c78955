/* Finds on this machine a source file that DWARF names by the path that it had when it was built.
 */
#pragma once

#include "util/base/arena.h"

/*
 * Looks in each of the user's directories for the longest tail of the path that is a file:
 * DIR/a/b/c.c, then DIR/b/c.c, then DIR/c.c. If there is none, returns `path`, which may not exist.
 */
NEVER_NULL const char *source_path_find(const char *path, const name_vec *directories,
					struct arena *arena);
