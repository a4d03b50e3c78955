/* An address space: which binary is mapped where. Forked copies are shared until one changes. */
#pragma once

#include "util/binary/binary.h"

struct mapping {
	u64 start, end;
	u64 offset; /* in the binary, of `start` */
	struct binary *binary;
};

struct space {
	void *tree;
	size_t references;
	u64 top; /* the highest end so far */
	const struct mapping *last_found;
};

static inline u64 mapping_offset(const struct mapping *mapping, u64 address)
{
	return address - mapping->start + mapping->offset;
}

/* Replaces what it overlaps; one without a binary leaves a hole. False if nothing changed. */
bool space_map(struct space **space, struct mapping mapping);
const struct mapping *space_search(struct space *space, u64 address);

/* NULL is an empty space, here and below. */
static inline const struct mapping *space_find(struct space *space, u64 address)
{
	const struct mapping *last = space ? space->last_found : NULL;

	return last && address >= last->start && address < last->end ? last
								     : space_search(space, address);
}

struct space *space_share(struct space *space);
void space_release(struct space *space);
