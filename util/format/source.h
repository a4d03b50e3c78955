/* A stream of records: from a file, a pipe or the kernel's rings, or a stage on top of those. */
#pragma once

#include "util/format/header.h"

/* Types that tools add to the kernel's PERF_RECORD_*. */
enum {
	RECORD_FIRST_USER_TYPE = 64,
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83,
};

/* Memory that records lie in, freed when the last of them has been used. */
struct chunk {
	size_t references, size, capacity;
	u8 bytes[];
};

struct record {
	const u8 *bytes;     /* starting with the perf_event_header; may be unaligned */
	size_t size;         /* with any payload that follows the record proper */
	struct chunk *chunk; /* NULL if the bytes last as long as the source */
	u32 type;
	u16 misc;
};

struct source {
	/* The record lasts until the next call. False at the end, or on failure. */
	bool (*next)(struct source *source, struct record *record);
	void (*close)(struct source *source);
	const char *name;
	struct header *header; /* a pipe fills it as records go by */
	struct error *error;   /* why next() failed */
};

static inline void source_free(struct source *source)
{
	error_free(source->error);
	source->close(source);
}
DEFINE_DROP(source)

static inline struct chunk *chunk_new(size_t capacity)
{
	struct chunk *chunk = xmalloc(sizeof(*chunk) + capacity);

	*chunk = (struct chunk){ .references = 1, .capacity = capacity };
	return chunk;
}

/* Moves the records out of a buffer. */
static inline struct chunk *chunk_from(struct buffer *records)
{
	struct chunk *chunk = chunk_new(records->len);

	chunk->size = records->len;
	memcpy(chunk->bytes, records->items, records->len);
	records->len = 0;
	return chunk;
}

static inline void chunk_release(struct chunk *chunk)
{
	if (chunk && !--chunk->references)
		free(chunk);
}

/* The record whose header is at `bytes`. */
static inline struct record record_at(const void *bytes, struct chunk *chunk)
{
	struct perf_event_header head;

	memcpy(&head, bytes, sizeof(head));
	return (struct record){ bytes, head.size, chunk, head.type, head.misc };
}

static inline struct record finished_round(void)
{
	static const struct perf_event_header round = { RECORD_FINISHED_ROUND, 0, sizeof(round) };

	return record_at(&round, NULL);
}

static inline u16 record_cpumode(const struct record *record)
{
	return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/* Completes the header of the record that runs from `start` to the end of the buffer. */
static inline void record_set_size(struct buffer *out, size_t start)
{
	u16 size = out->len - start;

	memcpy(out->items + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}
