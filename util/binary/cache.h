/*
 * The build-id cache, in perf's layout: DIR/PATH/HEX/KIND holds a file, and
 * DIR/.build-id/HH/REST links to its directory. Writing follows no link inside the cache.
 * DIR/.mprof is mprof's own, and holds the entries' ledgers and the copies that are being made.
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
/* With "" for `kind`, whether it has the entry at all. */
bool cache_has(const char *chosen, const struct build_id *id, const char *kind);

/* All zero if there is no such entry. */
struct cache_files {
	u64 size;
	u64 added_at;    /* the wall-clock time of the newest */
	u64 fingerprint; /* changes when any is added, replaced or removed */
};

struct cache_files cache_files_of(const char *chosen, const struct build_id *id);

/* Adds or replaces one file, atomically. */
MUST_USE struct error *cache_store(const char *chosen, const struct cache_entry *entry,
				   const char *kind, const void *bytes, size_t size);

/* A binary or debug file to be copied in. */
struct cache_copy {
	struct cache_entry entry;
	const struct image *image;
	u64 since;  /* the wall-clock time until which a cached namesake stays the right file */
	bool force; /* replace even a copy that is as good */
};

/* Whether the cache has the image, or a file of its own that is as good. */
bool cache_has_copy(const char *chosen, const struct build_id *id, const struct image *image);
/* Makes no use of the image's libelf handle. If `fd` is not NULL, it gets the copy, open. */
MUST_USE struct error *cache_store_image(const char *chosen, const struct cache_copy *copy,
					 int *fd);

MUST_USE struct error *cache_remove(const char *chosen, const struct build_id *id);
/* The same for a caller who has the entry's ledger open. */
MUST_USE struct error *cache_remove_locked(const char *chosen, const struct build_id *id);
/* Removes the copies whose makers died before they had finished. */
void cache_remove_abandoned(const char *chosen);
/* Removes what is left of mprof's when every entry has gone. */
void cache_remove_remains(const char *chosen);

/*
 * Namesakes are files with one build id but different function names. GNU ld leaves the symbol
 * table out of the id, so without -g, renaming a function can keep it. Storing one retires the
 * other, which stays in the entry under another name.
 */
bool images_are_namesakes(const struct image *a, const struct image *b);
/* cache_path() of the file that was current at a wall-clock time; 0 means the latest. */
NEVER_NULL char *cache_path_as_of(const char *chosen, const struct build_id *id, const char *kind,
				  u64 time);

struct arena;
typedef VEC(struct cache_entry) cache_entry_vec;
/* Appends every entry. */
void cache_list(const char *chosen, struct arena *arena, cache_entry_vec *entries);
