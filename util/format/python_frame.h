/*
 * How a recording holds Python's frames. Each is an address in an ordinary call chain, from a range
 * that no process can map, and is made of the number of a function and a line. A record gives each
 * function's name and file before its first use. Documentation/formats.md describes the bytes.
 */
#pragma once

#include "util/format/record.h"

#define PYTHON_ADDRESSES (0x70ULL << 56)

enum {
	PYTHON_LINE_BITS = 24
};

struct python_function {
	u32 number;
	const char *name, *file;
};

static inline bool address_is_python(u64 address)
{
	return address >> 56 == PYTHON_ADDRESSES >> 56;
}

/* A line of 0 is an unknown one, as is any that is too large. */
static inline u64 python_address(u32 function, u32 line)
{
	return PYTHON_ADDRESSES | (u64)function << PYTHON_LINE_BITS |
	       (line < BIT(PYTHON_LINE_BITS) - 1 ? line : 0);
}

static inline u32 python_address_function(u64 address)
{
	return address >> PYTHON_LINE_BITS;
}

static inline u32 python_address_line(u64 address)
{
	return address % BIT(PYTHON_LINE_BITS);
}

void python_function_write(struct buffer *out, const struct header *header,
			   const struct python_function *function, u64 time);
/* False if the mapping is not such a record. The name is put in `scratch`. */
bool python_function_parse(const struct mmap_record *mmap, struct buffer *scratch,
			   struct python_function *out);
