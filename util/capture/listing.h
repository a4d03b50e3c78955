/* Which binaries a recording's build-id table lists. */
#pragma once

#include "util/unwind/pipeline.h"

struct listing {
	struct machines *machines;
	VEC(u8) states; /* by binary */
	struct map listed;
	bool has_news; /* listing_collect() may find more */
};

/* Notes every binary in a sample's stack. A live one is cached when it is first seen. */
void listing_note_sample(struct listing *listing, const struct item *item);
bool listing_was_sampled(const struct listing *listing, const struct binary *binary);
/* True the first time that it is given an entry. */
bool listing_is_new(struct listing *listing, const struct build_id_entry *entry);

typedef VEC(struct build_id_entry) build_id_entry_vec;
/* Walks all machines, and appends the entries not given before. `final` adds JIT files. */
void listing_collect(struct listing *listing, bool final, build_id_entry_vec *entries);
void listing_free(struct listing *listing);

struct build_id_entry listing_entry(const struct binary *binary);
