/*
 * The build-id cache, in perf's layout: DIR/PATH/HEX/KIND holds a file, and
 * DIR/.build-id/HH/REST links to its directory. Writing follows no link inside the cache.
 * Each function takes the directory that the user has `chosen`, or NULL for the default.
 */
#pragma once

#include "util/binary/image.h"

/* The files that an entry can hold. */
extern const char *const cache_kinds[5];
#define CACHE_ELF "elf"
#define CACHE_DEBUG "debug"
#define CACHE_VDSO "vdso"
#define CACHE_KALLSYMS "kallsyms"
#define CACHE_JIT "jit"

struct cache_entry {
	struct build_id id;
	const char *path;
};

/* `chosen` if not NULL, else $PERF_BUILDID_DIR, else ~/.debug. The caller frees it. */
NEVER_NULL char *cache_directory(const char *chosen);
/* Where a file is, if the cache has it. The caller frees it. */
NEVER_NULL char *cache_path(const char *chosen, const struct build_id *id, const char *kind);
bool cache_has(const char *chosen, const struct build_id *id, const char *kind);

/* Adds or replaces one file, atomically. */
MUST_USE struct error *cache_store(const char *chosen, const struct cache_entry *entry,
				   const char *kind, const void *bytes, size_t size);
/* Which of an entry's files the image would be. */
const char *cache_kind_of(const struct image *image);
/* Copies a binary in, unless the cache has as good a copy of its own and `force` is off. */
MUST_USE struct error *cache_store_image(const char *chosen, const char *path,
					 const struct image *image, bool force);
MUST_USE struct error *cache_remove(const char *chosen, const struct build_id *id);

/*
 * Namesakes are files with one build id but different function names. GNU ld leaves the symbol
 * table out of the id, so without -g, renaming a function can keep it.
 */
bool images_are_namesakes(const struct image *a, const struct image *b);
/* Sets a cached namesake of `image` aside, for recordings from before `now`. */
void cache_retire_namesake(const char *chosen, const struct image *image, u64 now);
/* cache_path() of the file that was current at a wall-clock time; 0 means the latest. */
NEVER_NULL char *cache_path_as_of(const char *chosen, const struct build_id *id, const char *kind,
				  u64 time);

struct arena;
typedef VEC(struct cache_entry) cache_entry_vec;
/* Appends every entry. */
void cache_list(const char *chosen, struct arena *arena, cache_entry_vec *entries);
