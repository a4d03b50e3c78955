#include "util/base/buffer.h"

#include <stdarg.h>

void buffer_fill(struct buffer *buffer, char byte, size_t count)
{
	vec_reserve(buffer, count);
	memset(buffer->items + buffer->len, byte, count);
	buffer->len += count;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t needed = 128;;) {
		va_list args;

		vec_reserve(buffer, needed);
		size_t room = buffer->capacity - buffer->len;

		va_start(args, format);
		int length = vsnprintf(buffer->items + buffer->len, room, format, args);
		va_end(args);
		needed = MAX(length, 0) + 1UL;
		if (needed <= room) {
			buffer->len += needed - 1;
			return;
		}
	}
}

void buffer_add_number(struct buffer *buffer, u64 value, unsigned base, size_t width, char pad)
{
	char digits[20], *first = digits + sizeof(digits);

	do {
		/* Constant divisors compile to multiplications. */
		u64 rest = base == 16 ? value / 16 : value / 10;

		*--first = "0123456789abcdef"[value - rest * base];
		value = rest;
	} while (value);

	size_t length = digits + sizeof(digits) - first;

	if (width > length)
		buffer_fill(buffer, pad, width - length);
	buffer_add(buffer, first, length);
}

char *buffer_text(struct buffer *buffer)
{
	vec_reserve(buffer, 1);
	buffer->items[buffer->len] = '\0';
	return buffer->items;
}

void buffer_flush(struct buffer *buffer, FILE *out)
{
	if (buffer->len)
		fwrite(buffer->items, 1, buffer->len, out);
	buffer->len = 0;
}
