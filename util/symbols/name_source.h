/*
 * A name source is one way to name the code in a binary. To add one, define a struct name_source
 * in a file of its own, declare it here, and give it its place in the table in symbols.c.
 *
 * Functions and frames are sought apart, each from the first source that knows.
 */
#pragma once

#include "util/binary/image.h"
#include "util/symbols/symbols.h"
#include "util/symbols/symtab.h"

/* Each operation but the first may be NULL, and is called only for a binary that is served. */
struct name_source {
	bool (*serves)(const struct binary *binary);
	/* Whether it has found what it reads the binary's functions from. */
	bool (*is_available)(struct binary *binary);
	/* False if it knows nothing. It may know a function's bounds without its name. */
	bool (*find_function)(struct binary *binary, u64 offset, struct function_extent *function);
	/* Replaces `frames`, as debuginfo_frames() does. False if a later source may know more. */
	bool (*find_frames)(struct binary *binary, u64 offset, bool with_lines,
			    source_frame_vec *frames);
};

extern const struct name_source go_name_source, elf_name_source, kernel_name_source,
	kernel_symbol_name_source, jit_name_source, python_name_source, recorded_symbols_source,
	recorded_dwarf_source, recorded_name_source;

/* Text from a file, safe to print and interned in the binary. */
NEVER_NULL const char *shown_text(struct binary *binary, const char *stored);
/* A symbol's name as people see it: demangled, safe to print, and interned in the binary. */
NEVER_NULL const char *symbol_shown_name(struct binary *binary, const struct symbol *symbol);
/* These take addresses, and the bias by which those exceed offsets. */
struct function_extent function_of_symbol(struct binary *binary, const struct symbol *symbol,
					  u64 bias);
struct function_extent function_without_name(struct binary *binary, u64 address, u64 bias);

/* The code in a module's file that was loaded at `offset`; no bytes if that cannot be told. */
struct code module_code_at(struct binary *binary, const struct image *image, u64 offset);
