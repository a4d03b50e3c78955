/* The fixed structures at the start of a perf.data file. Documentation/formats.md draws them. */
#pragma once

#include "util/base/cursor.h"
#include "util/format/header.h"

#define PERF_MAGIC "PERFILE2"
#define PREAMBLE_MAGIC "MPROFIX1"

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16
};

enum {
	EVENT_UPDATE_NAME = 2 /* what an EVENT_UPDATE record sets */
};

struct section {
	u64 offset, size;
};

struct feature_set {
	u64 bits[FEATURE_COUNT / 64];
};

struct file_header {
	char magic[MAGIC_SIZE];
	u64 size, attr_size;
	struct section attrs, data, unused;
	struct feature_set features; /* a section for each follows the data */
};

/* mprof's own, straight after the header, where a cut or unfinished file still has it. */
struct preamble {
	char magic[MAGIC_SIZE];
	u64 finished;
	struct feature_set features; /* a section for each follows */
};

static inline bool feature_set_has(const struct feature_set *set, size_t feature)
{
	return set->bits[feature / 64] & BIT(feature % 64);
}

static inline void feature_set_add(struct feature_set *set, size_t feature)
{
	set->bits[feature / 64] |= BIT(feature % 64);
}

static inline size_t feature_set_count(const struct feature_set *set)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->bits); i++)
		count += __builtin_popcountll(set->bits[i]);
	return count;
}

struct file_contents {
	struct cursor data;
	const char *incomplete; /* why records may be missing at the end, or NULL */
};

/* Fills `header` from a whole file in memory, and finds its records. */
MUST_USE struct error *layout_parse(struct cursor file, struct header *header,
				    struct file_contents *out);
