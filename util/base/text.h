/* Text from users and from recordings: parsing it, measuring it, and making it safe to show. */
#pragma once

#include "util/base/arena.h"
#include "util/base/buffer.h"

#define ELLIPSIS ".." /* stands for text that is left out */

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool ends_with(const char *text, const char *suffix);
const char *path_base(const char *path);

/* A whole decimal or 0x number, blanks around it allowed. */
bool text_to_u64(const char *text, u64 *value);
/* Appends the trimmed, non-empty parts of a comma-separated list. */
void text_split(const char *list, struct arena *arena, name_vec *parts);
/* Appends the numbers in a list such as "0-3,8". */
bool text_to_numbers(const char *list, u32_vec *numbers);
/* Edits, swaps of neighbours included, that turn one word into the other. Case is ignored. */
size_t text_distance(const char *a, const char *b);
/* The choice that `typed` is a likely slip for, or NULL. */
const char *text_nearest(const char *typed, const char *const *choices, size_t count);

/* Appends text as valid UTF-8. Control characters, those of direction too, become \xNN. */
void text_add_safe(struct buffer *out, const char *text);
/* The same as an interned string. */
NEVER_NULL const char *text_intern_safe(struct arena *arena, const char *text);

/* Terminal columns that safe text takes. */
size_t text_width(const char *text);
/* Appends safe text in at most `width` columns, ending in ".." if cut; returns the columns. */
size_t text_add_clipped(struct buffer *out, const char *text, size_t width);

struct short_text {
	char text[32];
};

struct short_text text_count(u64 count);          /* 1,234,567 */
struct short_text text_size(u64 bytes);           /* 1.2 MB */
struct short_text text_duration(u64 nanoseconds); /* 12.3 ms */
/* For a column of times, in one unit and to three digits or more: 0.082 ms, 51.2 ms, 2,450 ms. */
struct short_text text_milliseconds(u64 nanoseconds);

static inline double percent(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
