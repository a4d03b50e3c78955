/* Chooses the binaries for a recording's build-id table. */
#pragma once

#include "util/pipeline/pipeline.h"
#include "util/record/cacher.h"

struct build_ids {
	struct machines *machines;
	struct cacher *cacher; /* is given each binary that is sampled; may be NULL */
	VEC(u8) states;        /* by binary */
	struct map listed;
	VEC(struct binary *) news; /* sampled since the last build_ids_collect() */
	bool has_collected;
};

/* Notes every binary in a sample's stack. */
void build_ids_note_sample(struct build_ids *build_ids, const struct item *item);
bool build_ids_was_sampled(const struct build_ids *build_ids, const struct binary *binary);
/* True the first time that it is given an entry. */
bool build_ids_is_new(struct build_ids *build_ids, const struct build_id_entry *entry);

typedef VEC(struct build_id_entry) build_id_entry_vec;
/*
 * Appends the entries not given before. Only the first and the `final` call look beyond the news,
 * and only the final one adds JIT files.
 */
void build_ids_collect(struct build_ids *build_ids, bool final, build_id_entry_vec *entries);
void build_ids_free(struct build_ids *build_ids);

struct build_id_entry build_ids_entry(const struct binary *binary);
