/* Bytes or text under construction. A zeroed buffer is empty; guard one with AUTO_VEC. */
#pragma once

#include <stdio.h>

#include "util/base/vec.h"

struct buffer {
	char *items;
	size_t len, capacity;
};

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	vec_reserve(buffer, size);
	memcpy(buffer->items + buffer->len, bytes, size);
	buffer->len += size;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_u32(struct buffer *buffer, u32 value)
{
	buffer_add(buffer, &value, sizeof(value));
}

static inline void buffer_add_u64(struct buffer *buffer, u64 value)
{
	buffer_add(buffer, &value, sizeof(value));
}

void buffer_fill(struct buffer *buffer, char byte, size_t count);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
/* Digits in base 10 or 16, right-aligned with `pad`, for loops where printf is too slow. */
void buffer_add_number(struct buffer *buffer, u64 value, unsigned base, size_t width, char pad);
/* The contents as a C string, valid until the next change. */
NEVER_NULL char *buffer_text(struct buffer *buffer);
/* Writes the contents out and empties the buffer. A failure shows in ferror(). */
void buffer_flush(struct buffer *buffer, FILE *out);
