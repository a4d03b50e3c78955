/* Reads untrusted bytes. Past the end it yields zeros and sets `overrun`: check once, last. */
#pragma once

#include "util/base/core.h"

struct cursor {
	const u8 *at;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .left = size };
}

/* The next `size` bytes, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, u64 size)
{
	if (UNLIKELY(size > cursor->left || !cursor->at)) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->left -= size;
	return EXCHANGE(cursor->at, cursor->at + size);
}

static inline const void *cursor_take_array(struct cursor *cursor, u64 count, size_t item_size)
{
	u64 size;

	return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? ~0ULL : size);
}

static inline void cursor_copy(struct cursor *cursor, void *out, size_t size)
{
	const void *bytes = cursor_take(cursor, size);

	if (bytes)
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
}

#define CURSOR_READER(type)                                     \
	static inline type cursor_##type(struct cursor *cursor) \
	{                                                       \
		type value;                                     \
		cursor_copy(cursor, &value, sizeof(value));     \
		return value;                                   \
	}
CURSOR_READER(u8)
CURSOR_READER(u16)
CURSOR_READER(u32)
CURSOR_READER(u64)

/* Text up to and including a NUL; "" if there is none. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
	const char *text = cursor_take(cursor, length + 1);

	return text ? text : "";
}
