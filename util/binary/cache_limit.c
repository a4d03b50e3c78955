#include "util/binary/cache_limit.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "util/base/log.h"
#include "util/base/map.h"
#include "util/base/text.h"
#include "util/binary/cache_tree.h"
#include "util/binary/ledger.h"

#define DEFAULT_LIMIT (4ULL << 30)

/* Takes "500M", "1.5g", "10 GB" and "2GiB". Units are powers of 1024. */
static bool parse_size(const char *text, double *bytes)
{
	static const char units[] = "KMGT";
	char *rest;

	*bytes = strtod(text, &rest);
	if (rest == text || rest > text + strspn(text, " 0123456789."))
		return false;
	rest += strspn(rest, " ");

	const char *unit = *rest ? strchr(units, toupper((u8)*rest)) : NULL;

	if (unit) {
		*bytes = ldexp(*bytes, 10 * (int)(unit - units + 1));
		rest += tolower((u8)rest[1]) == 'i' ? 2 : 1;
	}
	if (toupper((u8)*rest) == 'B')
		rest++;
	return !rest[strspn(rest, " ")];
}

struct error *cache_read_limit(u64 *limit)
{
	const char *text = getenv("MPROF_CACHE_LIMIT");
	double bytes = DEFAULT_LIMIT;

	if (text && *text && !parse_size(text, &bytes))
		return error_hint(
			error_usage("MPROF_CACHE_LIMIT is '%s', which is not a size", text),
			"Give one such as 500M or 10G, or 0 for no limit.");
	*limit = bytes > 0 && bytes < (double)UINT64_MAX ? (u64)bytes : UINT64_MAX;
	return NULL;
}

struct cache_claims cache_claims_new(const char *chosen, bool for_good)
{
	u64 unique = hash_u64(clock_now(CLOCK_REALTIME)) ^ getpid();

	return (struct cache_claims){ chosen, for_good ? CLAIM_FOR_GOOD : unique };
}

/* Saving also marks the entry as just used. */
static bool add_claim(struct ledger *ledger, u64 token)
{
	if (!vec_contains(&ledger->claims, token) && !vec_contains(&ledger->claims, CLAIM_FOR_GOOD))
		vec_push(&ledger->claims, token);
	return ledger_save(ledger);
}

static struct error *claim(const char *chosen, const struct build_id *id, u64 token)
{
	AUTO_FREE char *directory = cache_directory(chosen);
	AUTO_CLOSE int ledgers = cache_open_own(chosen, true);

	if (ledgers >= 0) {
		AUTO(ledger_close) struct ledger ledger = ledger_open(ledgers, id, O_CREAT);

		if (add_claim(&ledger, token))
			return NULL;
	}
	return error_errno("cannot write to the cache %s", directory);
}

struct error *cache_claim(struct cache_claims *claims, const struct build_id *id)
{
	if (!claims)
		return NULL;
	vec_push(&claims->ids, *id);
	return claim(claims->cache, id, claims->token);
}

void cache_release(const struct cache_claims *claims)
{
	AUTO_CLOSE int ledgers = cache_open_own(claims->cache, false);

	if (claims->token == CLAIM_FOR_GOOD)
		return;
	vec_foreach(id, &claims->ids) {
		AUTO(ledger_close) struct ledger ledger = ledger_open(ledgers, id, 0);

		vec_foreach(token, &ledger.claims)
			if (*token == claims->token)
				*token = ledger.claims.items[--ledger.claims.len];
		if (ledger.passed_over && !ledger.claims.len) {
			ledger.passed_over = false;
			unlinkat(ledgers, CACHE_TRIMMED, 0);
		}
		ledger_save(&ledger);
	}
}

struct error *cache_keep(const char *chosen, const struct build_id *id)
{
	return claim(chosen, id, CLAIM_FOR_GOOD);
}

void cache_note_use(const char *chosen, const struct build_id *id, bool needed)
{
	AUTO_CLOSE int ledgers = cache_open_own(chosen, false);
	AUTO(ledger_close) struct ledger ledger = ledger_open(ledgers, id, 0);

	if (needed)
		add_claim(&ledger, CLAIM_FOR_GOOD);
	else
		futimens(ledger.fd, NULL);
}

static struct cache_usage usage_by(const struct ledger *ledger, const char *chosen,
				   const struct build_id *id)
{
	struct cache_files files = cache_files_of(chosen, id);
	bool is_own = files.fingerprint && files.fingerprint == ledger->fingerprint;

	return (struct cache_usage){ files.size, MAX(files.added_at, ledger->saved_at),
				     .may_expire = is_own && !ledger->claims.len };
}

struct cache_usage cache_usage_of(const char *chosen, const struct build_id *id)
{
	AUTO_CLOSE int ledgers = cache_open_own(chosen, false);
	AUTO(ledger_close) struct ledger ledger = ledger_open(ledgers, id, 0);

	return usage_by(&ledger, chosen, id);
}

/* An entry that a recorder has claimed is counted by the trim that follows its release. */
static struct cache_usage usage_for_trim(const char *chosen, const struct build_id *id)
{
	AUTO_CLOSE int ledgers = cache_open_own(chosen, false);
	AUTO(ledger_close) struct ledger ledger = ledger_open(ledgers, id, 0);

	if (ledger.fd < 0 || vec_contains(&ledger.claims, CLAIM_FOR_GOOD))
		return (struct cache_usage){ 0 };
	if (ledger.claims.len && !ledger.passed_over) {
		ledger.passed_over = true;
		ledger_save(&ledger);
	}
	return usage_by(&ledger, chosen, id);
}

struct expirable {
	const struct cache_entry *entry;
	u64 size, used_at;
};

/* Unless it has been claimed or used since it was chosen. */
static void expire(const char *chosen, const struct expirable *old)
{
	const struct build_id *id = &old->entry->id;
	AUTO_CLOSE int ledgers = cache_open_own(chosen, false);
	AUTO(ledger_close) struct ledger ledger = ledger_open(ledgers, id, 0);
	struct cache_usage now = usage_by(&ledger, chosen, id);

	if (!now.may_expire || now.used_at != old->used_at)
		return;
	log_verbose("the cache is full: removing %s (%s)", old->entry->path,
		    text_size(old->size).text);
	log_warning(cache_remove_locked(chosen, id));
}

static void expire_beyond(const char *chosen, u64 limit)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC cache_entry_vec entries = { 0 };
	AUTO_VEC VEC(struct expirable) expirables = { 0 };
	u64 total = 0;

	cache_list(chosen, &arena, &entries);
	vec_foreach(entry, &entries) {
		struct cache_usage usage = usage_for_trim(chosen, &entry->id);
		struct expirable expirable = { entry, usage.size, usage.used_at };

		if (!usage.may_expire)
			continue;
		/* One that could never fit does not push out the others first. */
		if (usage.size > limit) {
			expire(chosen, &expirable);
		} else {
			vec_push(&expirables, expirable);
			total += usage.size;
		}
	}
	vec_sort_by_key(&expirables, used_at);
	for (size_t i = 0; i < expirables.len && total > limit; i++) {
		expire(chosen, &expirables.items[i]);
		total -= expirables.items[i].size;
	}
}

void cache_trim(const char *chosen, u64 limit)
{
	AUTO_CLOSE int own = cache_open_own(chosen, false);
	AUTO_FREE char *wanted = xasprintf("%llu", limit);
	char last[32] = { 0 };

	if (own < 0)
		return;
	if (readlinkat(own, CACHE_TRIMMED, last, sizeof(last) - 1) > 0 && !strcmp(last, wanted))
		return;
	/* First, so that a copy which is begun or finished meanwhile undoes it. */
	unlinkat(own, CACHE_TRIMMED, 0);
	if (symlinkat(wanted, own, CACHE_TRIMMED))
		log_verbose("cannot note that the cache has been trimmed");
	cache_remove_abandoned(chosen);
	if (limit != UINT64_MAX)
		expire_beyond(chosen, limit);
}
