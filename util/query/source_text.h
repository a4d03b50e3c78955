/* Finds and reads the source files that debug data names. */
#pragma once

#include "util/base/error.h"
#include "util/binary/binary.h"

struct source_text {
	const char *path; /* where it was found */
	name_vec lines;   /* safe to print, without tabs; line 1 is the first */
	bool is_newer;    /* than the binary */
};

/* Tries each directory with ever less of the path, then the path itself. */
MUST_USE struct error *source_text_read(const char *path, const name_vec *directories,
					struct binary *binary, struct arena *arena,
					struct source_text *out);
