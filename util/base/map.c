#include "util/base/map.h"

u64 hash_bytes(const void *bytes, size_t size, u64 seed)
{
	const char *at = bytes;
	u64 hash = hash_u64(seed ^ size), tail = 0;

	for (; size >= sizeof(u64); at += sizeof(u64), size -= sizeof(u64))
		hash = hash_u64(hash ^ *(const unaligned_u64 *)at);
	if (size)
		memcpy(&tail, at, size);
	return hash_u64(hash ^ tail);
}

void map_grow_(struct map *map)
{
	struct map old = *map;

	map->capacity = MAX(old.capacity * 2, 16);
	/* Not calloc(): a probe would map the shared zero page, and the write then fault again. */
	map->entries = xresize(NULL, map->capacity, sizeof(*map->entries));
	memset(map->entries, 0, map->capacity * sizeof(*map->entries));
	map_foreach(entry, &old)
		*map_probe_(map, entry->key) = *entry;
	free(old.entries);
}

void map_remove(struct map *map, u64 key)
{
	if (!map_get(map, key))
		return;

	size_t mask = map->capacity - 1, hole = map_probe_(map, key) - map->entries;

	/* Pull back each later entry whose probe sequence crosses the hole. */
	for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
		if (((i - hash_u64(map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].value = 0;
	map->len--;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}
