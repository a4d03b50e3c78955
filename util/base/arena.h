/* Many small allocations that are freed together. A zeroed arena is empty. */
#pragma once

#include "util/base/map.h"
#include "util/base/vec.h"

struct arena {
	VEC(char *) blocks;
	char *next;
	size_t room;
	struct map interned;
};

/* Zeroed, and aligned for a u64. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
NEVER_NULL char *arena_strndup(struct arena *arena, const char *text, size_t length);
NEVER_NULL char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3);
/* The arena's one copy of this text: equal strings have equal pointers. */
NEVER_NULL const char *arena_intern(struct arena *arena, const char *text);
void arena_free(struct arena *arena);
