/* The hash map, from any u64 to a value that is not zero. A zeroed one is empty. */
#pragma once

#include "util/base/core.h"

struct map_entry {
	u64 key;
	union {
		u64 value;
		void *pointer;
	};
};

struct map {
	struct map_entry *entries;
	size_t len, capacity;
};

static inline u64 hash_u64(u64 key)
{
	unsigned __int128 product = (unsigned __int128)key * 0x9e3779b97f4a7c15ULL;

	return (u64)(product >> 64) ^ (u64)product;
}

u64 hash_bytes(const void *bytes, size_t size, u64 seed);

static inline u64 hash_text(const char *text, u64 seed)
{
	return hash_bytes(text, strlen(text), seed);
}

static inline u64 pair_key(u32 high, u32 low)
{
	return (u64)high << 32 | low;
}

void map_grow_(struct map *map);

static inline struct map_entry *map_probe_(const struct map *map, u64 key)
{
	for (size_t i = hash_u64(key);; i++) {
		struct map_entry *entry = &map->entries[i & (map->capacity - 1)];

		if (!entry->value || entry->key == key)
			return entry;
	}
}

/* Zero or NULL if the key is absent. */
static inline u64 map_get(const struct map *map, u64 key)
{
	return map->len ? map_probe_(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, u64 key)
{
	return map->len ? map_probe_(map, key)->pointer : NULL;
}

/* The key's entry, until the next change. If its value is zero it is new: set the value. */
static inline struct map_entry *map_entry(struct map *map, u64 key)
{
	if (UNLIKELY(map->len * 4 >= map->capacity * 3))
		map_grow_(map);

	struct map_entry *entry = map_probe_(map, key);

	map->len += !entry->value;
	entry->key = key;
	return entry;
}

/* For a map that is used as a set of keys. Returns whether the key is new to it. */
static inline bool set_add(struct map *set, u64 key)
{
	struct map_entry *entry = map_entry(set, key);

	return !EXCHANGE(entry->value, true);
}

/* Numbers keys from 1, in the order in which they are first seen. */
static inline u32 map_number(struct map *map, u64 key)
{
	struct map_entry *entry = map_entry(map, key);

	if (!entry->value)
		entry->value = map->len;
	return entry->value;
}

void map_remove(struct map *map, u64 key);
void map_free(struct map *map);

/* Visits entries in no useful order. The body must not add or remove any. */
#define map_foreach(entry, map)                                                       \
	for (struct map_entry *entry = (map)->entries; /* NOLINT(bugprone-macro-*) */ \
	     (entry) && (entry) < (map)->entries + (map)->capacity; (entry)++)        \
		if ((entry)->value)
