#include "util/dwarf/source_path.h"

#include <sys/stat.h>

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
