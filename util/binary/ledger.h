/*
 * A ledger is a small file that says whether one cache entry may expire. That needs two things:
 *
 * - No claim is on it. A recorder claims an entry before it relies on it, and takes the claim back
 *   only when its recording has names. So the claims of one that fails or is killed stay.
 * - Its files are as recorders with claims left them, which a fingerprint shows. So an entry that
 *   anyone else has made or added to stays, as does one whose ledger is missing or damaged.
 *
 * An open ledger is locked. Whoever changes an entry holds that lock.
 */
#pragma once

#include "util/base/build_id.h"
#include "util/base/vec.h"

/* The claim that is never taken back. */
#define CLAIM_FOR_GOOD 1

struct ledger {
	int fd; /* -1 if it could not be opened; it is then empty, and cannot be saved */
	u64 fingerprint;
	bool passed_over; /* a trim could not count the entry, as it was claimed */
	u64_vec claims;
	u64 saved_at; /* wall-clock time */
};

/* `flags` may be O_CREAT. The caller closes the result, even after a failure. */
struct ledger ledger_open(int directory, const struct build_id *id, int flags);
/* False with errno set if it fails. */
bool ledger_save(const struct ledger *ledger);
/* For one that is open. */
void ledger_delete(int directory, const struct build_id *id);
void ledger_close(struct ledger *ledger);
