/*
 * The source files that a profile's frames are in. Each is named by as much of the end of its path
 * as tells it from the others: "main.rs", but "lexer/mod.rs" and "parser/mod.rs".
 */
#pragma once

#include "util/binary/binary.h"

struct source_file {
	const char *path;            /* as debug data first spelled it */
	const char *normal_path;     /* starts with "/" or "./", and has no detours */
	const char *name;            /* the end of that; may grow when more files are added */
	const struct binary *binary; /* the first that had code from it */
};

typedef VEC(struct source_file *) source_file_vec;

struct source_files {
	source_file_vec all;
	struct map by_spelling, by_normal_path;
	struct arena arena;
};

/* The one file for every spelling of a path. `path` must be interned in the binary. */
NEVER_NULL const struct source_file *
source_files_intern(struct source_files *files, const struct binary *binary, const char *path);
void source_files_free(struct source_files *files);

/* Gives each file the shortest name that is its alone. Reorders them. */
void source_files_name(source_file_vec *files);
/* How many bytes two files' normal paths share at their ends. */
size_t source_files_common_suffix(const struct source_file *a, const struct source_file *b);

static inline const char *source_file_name(const struct source_file *file)
{
	return file ? file->name : "??";
}
