/*
 * From an offset in a binary to its function, inlined frames and source lines, whichever kind of
 * binary it is. The answers come from an ordered table of sources: see name_source.h.
 */
#pragma once

#include "arch/arch.h"
#include "util/binary/address.h"
#include "util/dwarf/debuginfo.h"

struct function_extent {
	const char *name; /* safe to print, and interned in the binary */
	u64 start, size;  /* as an offset; the size is 0 if not known */
	bool named;       /* if not, `name` is made up from the address */
	bool stub;        /* it is in a PLT */
	bool folded;      /* it is several functions in one: see folded.h */
};

/* What to find besides the function. Each costs time. */
struct frame_detail {
	bool inlines, lines;
};

/*
 * Gives the function at an offset, and replaces `frames` with those there, innermost first. The
 * last is the function itself, under its name; without `inlines` it is the only one.
 */
struct function_extent symbols_resolve(struct binary *binary, u64 offset,
				       struct frame_detail detail, source_frame_vec *frames);
/* The function alone. */
struct function_extent symbols_find(struct binary *binary, u64 offset);

/* False if the files that would name the binary's code were not found. */
bool symbols_are_available(struct binary *binary);
/* Says why they were not, for the caller to show; NULL if they were. */
struct error *symbols_explain_missing(struct binary *binary);

/* The code at an offset, and its architecture; no bytes if the file is not to be had. */
struct code binary_code_at(struct binary *binary, u64 offset, const struct arch **arch);
