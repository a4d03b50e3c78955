#include "util/dwarf/source_path.h"

#include <sys/stat.h>

#include "util/base/text.h"

const char *source_path_as_built(Dwarf_Die *unit, const char *file, struct arena *arena)
{
	const char *directory = *file == '/' ? NULL : die_string(unit, DW_AT_comp_dir);

	/* libdw may have put the directory in front already, even a relative one. */
	if (!directory || starts_with(file, directory))
		return file;
	return arena_printf(arena, "%s/%s", directory, file);
}

const char *source_path_find(const char *path, const name_vec *directories, struct arena *arena)
{
	vec_foreach(directory, directories) {
		for (const char *tail = path; *tail; tail = strchrnul(tail + 1, '/')) {
			const char *candidate =
				arena_printf(arena, "%s/%s", *directory, tail + (*tail == '/'));
			struct stat status;

			if (!stat(candidate, &status) && S_ISREG(status.st_mode))
				return candidate;
		}
	}
	return path;
}
