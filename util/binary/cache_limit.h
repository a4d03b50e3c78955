/*
 * Keeps the cache within its limit, by removing the least recently used of the entries that no
 * recording needs for its names. ledger.h says how those are known.
 */
#pragma once

#include "util/binary/cache.h"

/* MPROF_CACHE_LIMIT in bytes; UINT64_MAX if there is no limit. */
MUST_USE struct error *cache_read_limit(u64 *limit);

/* One recorder's claims. Those that it does not release stay for good. */
struct cache_claims {
	const char *cache;
	u64 token; /* stands for the recorder in a ledger */
	VEC(struct build_id) ids;
};

/* `for_good` is for a recording that is known to get no names. The caller frees `ids`. */
struct cache_claims cache_claims_new(const char *chosen, bool for_good);
/* Call it before storing or relying on an entry. With NULL for `claims`, it does nothing. */
MUST_USE struct error *cache_claim(struct cache_claims *claims, const struct build_id *id);
void cache_release(const struct cache_claims *claims);

/* Keeps an entry for good, whether it exists yet or not. */
MUST_USE struct error *cache_keep(const char *chosen, const struct build_id *id);
/* For a reader. An entry that is `needed` by a recording without names is kept for good. */
void cache_note_use(const char *chosen, const struct build_id *id, bool needed);

struct cache_usage {
	u64 size;
	u64 used_at; /* wall-clock time */
	bool may_expire;
};

struct cache_usage cache_usage_of(const char *chosen, const struct build_id *id);
/* Also removes abandoned copies. It returns at once if nothing has been added since last time. */
void cache_trim(const char *chosen, u64 limit);
