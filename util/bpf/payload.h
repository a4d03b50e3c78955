/*
 * A payload is what a BPF program sent along with one sample. The drain puts each right behind its
 * sample, in the same chunk, as a record that no source hands out and no file holds.
 */
#pragma once

#include "util/bpf/shared.h"
#include "util/format/record.h"

enum {
	RECORD_PAYLOAD = 0x6d70
};

struct payload_header {
	struct perf_event_header record;
	u32 unused, kind;
};

struct payloads {
	const u8 *next, *end;
};

/* Those of a sample from a capture. They last as long as its record. */
static inline struct payloads payloads_of(const struct record *sample)
{
	const struct chunk *chunk = sample->chunk;

	if (!chunk)
		return (struct payloads){ 0 };
	return (struct payloads){ sample->bytes + sample->size, chunk->bytes + chunk->size };
}

/* Gives what follows the kind in the next payload of that kind, padded to whole words. */
static inline bool payloads_next(struct payloads *rest, enum payload_kind kind, struct cursor *body)
{
	while (rest->next != rest->end && record_at(rest->next, NULL).type == RECORD_PAYLOAD) {
		const struct payload_header *header = (const void *)rest->next;

		rest->next += header->record.size;
		*body = cursor_over(header + 1, header->record.size - sizeof(*header));
		if (header->kind == kind)
			return true;
	}
	return false;
}
