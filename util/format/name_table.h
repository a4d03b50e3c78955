/*
 * The names that a recording carries: for each binary, the function, inlined frames and source
 * lines at every offset in its stacks. Documentation/formats.md describes the bytes.
 *
 * The table is used in place, so these structures are the stored ones. A string is an offset into
 * its binary's strings.
 */
#pragma once

#include "util/format/record.h"

/* Where the names came from. No file can know more than that source did. */
enum names_origin {
	NAMES_FROM_SYMBOLS = 1, /* a whole symbol table named the functions */
	NAMES_FROM_DWARF = 2,   /* whole DWARF gave the inlined frames and lines */
	NAMES_FROM_GO = 4,      /* it is a Go program, whose own table gave both */
};

enum named_function_flags {
	FUNCTION_HAS_SYMBOL = 1,
	FUNCTION_IS_STUB = 2,
	FUNCTION_IS_FOLDED = 4,
};

/* What tells a binary from the others, as its mapping gave it. */
struct named_binary {
	struct inode_id inode;
	u64 base;
	s32 machine;
	u32 path;
	struct build_id id;
	u8 origins;
	u8 unused[2];
};

struct named_function {
	u64 start;
	u32 size, name;
	u32 flags, unused;
};

struct named_location {
	u64 offset;
	u32 function;
	u32 frames_end; /* its frames begin where those of the previous location end */
};

/* A location's frames run from the innermost out. The last is its function's, and has no name. */
struct named_frame {
	u32 name, file; /* an empty file is an unknown one */
	u32 line, unused;
};

/* A function that a runtime made, from when it was placed at an address. */
struct jit_load {
	u64 time, address, size;
	u64 offset; /* unique in the binary, though addresses are reused */
};

/* One binary's part of the table. Once it has been parsed, its vectors must not grow or be freed.
 */
struct binary_names {
	struct named_binary binary;
	VEC(struct named_function) functions;
	VEC(struct named_location) locations; /* by offset */
	VEC(struct named_frame) frames;
	VEC(struct jit_load) loads; /* in the order of their placing */
	struct buffer strings;

	const struct binary_names *same_path; /* an earlier part with this machine and path */
};

/* Zeroed, it is empty. */
struct name_table {
	VEC(struct binary_names) binaries;
	struct map by_path;
	void *bytes;
};

/* Appends one binary's part. */
void binary_names_write(struct buffer *parts, const struct binary_names *names);
/* Appends the stored form of a table of these parts. */
MUST_USE struct error *name_table_pack(struct buffer *out, const struct buffer *parts);

/* Checks every index and string, so that users need not. After a failure the table is empty. */
MUST_USE struct error *name_table_parse(struct name_table *table, struct cursor stored);
/* The last part that may have this machine and path, or NULL. `same_path` leads to the others. */
const struct binary_names *name_table_find(const struct name_table *table, s32 machine,
					   const char *path);
void name_table_free(struct name_table *table);

static inline const char *names_text(const struct binary_names *names, u32 string)
{
	return names->strings.items + string;
}
