/*
 * The cache's directories, for the files that make up the cache module. Nothing here follows a link
 * inside the cache. Each descriptor is the caller's to close, and is -1 with errno set on failure.
 * A function that is given -1 fails too.
 */
#pragma once

#include "util/base/build_id.h"

#define CACHE_LINK_PREFIX "../../"
#define CACHE_RETIRED_PREFIX "elf-until-"

/* Holds the entries' ledgers, the copies that are being made, and CACHE_TRIMMED. */
#define CACHE_OWN_DIRECTORY ".mprof"
#define CACHE_SCRATCH_PREFIX "new-"
/* A link that gives the limit of the last trim. Whatever calls for another trim removes it. */
#define CACHE_TRIMMED "trimmed"

int cache_open_root(const char *directory, bool create);
int cache_descend(int root, const char *path, bool create);
int cache_open_own(const char *chosen, bool create);
/* The directory that has the link for an id. */
int cache_open_links(int root, const struct build_id_text *hex, bool create);
/* The entry's directory relative to the cache, for the caller to free; NULL if it has no link. */
char *cache_read_link(int links, const char *name);
/* The directory that an id's link leads to. */
int cache_open_entry(int root, const struct build_id *id);
