/*
 * Reads the table of functions that the Go runtime prints its own tracebacks from (.gopclntab),
 * and that stripping therefore leaves in place. It knows the layouts of Go 1.18 and later.
 *
 * Each function refers to pc-value tables, which give a number for each of its addresses: the size
 * of the stack frame, the file, the line, or the innermost inlined call.
 */
#pragma once

#include "util/base/cursor.h"

struct image;

/* An image's table, found on first use. */
struct go_table {
	bool is_sought;
	const struct go_layout *layout; /* NULL if the image has no table */
	u8 instruction_unit;            /* pc-value tables count addresses in this many bytes */
	u32 function_count;
	u64 text; /* the address that functions are placed from */
	struct cursor names, unit_files, file_names, pc_values, functions;
	struct cursor funcdata; /* holds the lists of inlined calls; empty if it was not found */
};

struct go_function {
	const struct go_table *table;
	const char *name;
	u64 entry, size;
	bool is_top;    /* tracebacks end here */
	bool writes_sp; /* in a way that the frame size does not tell */

	/* Offsets of pc-value tables; 0 if absent, as for C code that Go's linker placed. */
	u32 frame_sizes, files, lines, call_numbers;
	u32 first_file;              /* of its compilation unit, in `unit_files` */
	struct cursor inlined_calls; /* from the first one on */
};

/* Where an address is in the source. */
struct go_position {
	const char *file; /* NULL if unknown */
	u32 line;
	const char *inlined; /* the function that this is in, if that was inlined; else NULL */
	u64 call_address;    /* if so, an address that has the position of the call */
};

/* NULL if the image has none, or is NULL. */
const struct go_table *go_table_of(struct image *image);

/* These take ELF addresses. The text that they give is the image's own, and not safe to print. */
bool go_function_at(const struct go_table *table, u64 address, struct go_function *function);
struct go_position go_position_at(const struct go_function *function, u64 address);
/* How far the stack pointer is below where it was at the function's entry. */
bool go_frame_size_at(const struct go_function *function, u64 address, s32 *size);
