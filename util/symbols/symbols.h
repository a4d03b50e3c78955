/* From an offset in a binary to the function there, whichever kind of binary it is. */
#pragma once

#include "arch/arch.h"
#include "util/binary/binary.h"

struct function_extent {
	const char *name; /* safe to print, even if the function has no symbol */
	u64 start, size;  /* as an offset; the size is 0 if not known */
	bool named, stub;
};

struct function_extent symbols_find(struct binary *binary, u64 offset);

/* Converts to and from the addresses that the ELF files use. False if they are not to be had. */
bool binary_address(struct binary *binary, u64 offset, u64 *address);
bool binary_offset(struct binary *binary, u64 address, u64 *offset);
/* The code at an offset, and its architecture; no bytes if the file is not to be had. */
struct code binary_code_at(struct binary *binary, u64 offset, const struct arch **arch);

/* Why the binary has no names at all, for the caller to show; NULL if it has a source of them. */
struct error *symbols_explain_missing(struct binary *binary);
void symbols_free(struct symbols *symbols);
