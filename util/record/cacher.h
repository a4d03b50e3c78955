/*
 * A recorder's dealings with the cache. It claims the entry of each binary that is sampled, and
 * has a thread copy in those that the cache lacks.
 */
#pragma once

#include "util/binary/binary.h"

struct cacher;

/* `may_get_names` is false if the recording is sure to end without them. */
NEVER_NULL struct cacher *cacher_new(struct binaries *set, bool may_get_names);
void cacher_free(struct cacher *cacher);
DEFINE_DROP(cacher)

/* For each binary, before its first sample is written. */
void cacher_add(struct cacher *cacher, struct binary *binary);
/* Whether a binary that was added can be closed now, and found in the cache afterwards. */
bool cacher_has_copied(struct cacher *cacher, struct binary *binary);
/* Waits for the copies. No other binary may be closed before this. */
void cacher_finish_copies(struct cacher *cacher);
/* Lets the entries expire if the recording got its names, and trims the cache. */
void cacher_finish(struct cacher *cacher, bool has_names);
