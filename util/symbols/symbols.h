/* From an offset in a binary to the function there, whichever kind of binary it is. */
#pragma once

#include "arch/arch.h"
#include "util/binary/address.h"
#include "util/dwarf/debuginfo.h"

struct function_extent {
	const char *name; /* safe to print, even if the function has no symbol */
	u64 start, size;  /* as an offset; the size is 0 if not known */
	bool named, stub;
};

struct function_extent symbols_find(struct binary *binary, u64 offset);

/* What to find besides the function. Each costs time. */
struct frame_detail {
	bool inlines, lines;
};

/* Also replaces `frames`, innermost first. The last is the function itself, and has its name. */
struct function_extent symbols_resolve(struct binary *binary, u64 offset,
				       struct frame_detail detail, source_frame_vec *frames);
bool symbols_are_available(struct binary *binary);

/* The code at an offset, and its architecture; no bytes if the file is not to be had. */
struct code binary_code_at(struct binary *binary, u64 offset, const struct arch **arch);

/* Why the binary has no names at all, for the caller to show; NULL if it has a source of them. */
struct error *symbols_explain_missing(struct binary *binary);
void symbols_free(struct symbols *symbols);
