/* Reads a source file that debug data names, as lines that are ready to show. */
#pragma once

#include "util/base/error.h"
#include "util/binary/binary.h"

struct source_text {
	const char *path; /* where it was found */
	name_vec lines;   /* safe to print, without tabs; line 1 is the first */
	bool is_newer;    /* than the binary */
};

/* Looks in `directories` first, as source_path_find() does. The text goes in `arena`. */
MUST_USE struct error *source_text_read(const char *path, const name_vec *directories,
					struct binary *binary, struct arena *arena,
					struct source_text *out);
