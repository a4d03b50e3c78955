#include "util/base/arena.h"

#include <stdarg.h>

void *arena_alloc(struct arena *arena, size_t size)
{
	size = ALIGN_UP(MAX(size, 1), sizeof(u64));
	if (size > arena->room) {
		/* Blocks grow, so that the thousands of arenas that hold little stay small. */
		size_t usual = (size_t)256 << MIN(arena->blocks.len, 10);

		arena->room = MAX(size, usual);
		arena->next = xcalloc(1, arena->room);
		vec_push(&arena->blocks, arena->next);
	}
	arena->room -= size;
	return EXCHANGE(arena->next, arena->next + size);
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	return arena_strndup(arena, text, strlen(text));
}

const char *arena_intern(struct arena *arena, const char *text)
{
	size_t length = strlen(text);

	for (u64 key = hash_bytes(text, length, 0);; key++) {
		struct map_entry *entry = map_entry(&arena->interned, key);

		if (!entry->pointer)
			return entry->pointer = arena_strndup(arena, text, length);
		if (!strcmp(entry->pointer, text))
			return entry->pointer;
	}
}

void arena_free(struct arena *arena)
{
	vec_foreach(block, &arena->blocks)
		free(*block);
	vec_free(&arena->blocks);
	map_free(&arena->interned);
	*arena = (struct arena){ 0 };
}
