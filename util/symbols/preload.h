/*
 * Opens binaries' symbols and DWARF on another core while samples are still being read.
 *
 * A binary belongs to the preloader from preload_request() until it is claimed or withdrawn. In
 * between, other threads may read only its key, name and index: not binary_id(), nor anything
 * that is made on first use.
 */
#pragma once

#include "util/binary/binary.h"

/* Sets `set->preload`, unless there is no other core. */
void preload_start(struct binaries *set, bool with_dwarf);
/* With any offset of code in the binary. Only the first request for each counts. */
void preload_request(struct preload *preload, struct binary *binary, u64 offset);
/* Takes a binary back with whatever is open by now, and waits if that is under way. */
void preload_claim(struct preload *preload, const struct binary *binary);
/* Takes it back as it was when requested, for when its build id or the header has changed. */
void preload_withdraw(struct preload *preload, struct binary *binary);
/* Withdraws every binary that is not claimed, and ends the thread, if there is one. */
void preload_stop(struct binaries *set);
