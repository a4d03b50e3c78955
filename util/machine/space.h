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
	u64 top;                  /* the highest end so far */
	struct mapping recent[4]; /* a stack goes back and forth among a few binaries */
	u8 oldest;
};

static inline bool mapping_holds(const struct mapping *mapping, u64 address)
{
	return address - mapping->start < mapping->end - mapping->start;
}

static inline u64 mapping_offset(const struct mapping *mapping, u64 address)
{
	return address - mapping->start + mapping->offset;
}

/* Replaces what it overlaps; one without a binary leaves a hole. False if nothing changed. */
bool space_map(struct space **shared, struct mapping mapping);
void space_replace_binary(struct space **shared, const struct binary *from, struct binary *to);
const struct mapping *space_search(struct space *space, u64 address);
/* The lowest mapping that overlaps the range, or NULL. */
const struct mapping *space_first_in(struct space *space, u64 start, u64 end);

/* The result lasts until the next call. NULL is an empty space, here and below. */
static inline const struct mapping *space_find(struct space *space, u64 address)
{
	for (size_t i = 0; space && i < ARRAY_SIZE(space->recent); i++)
		if (mapping_holds(&space->recent[i], address))
			return &space->recent[i];
	return space_search(space, address);
}

struct space *space_share(struct space *space);
void space_release(struct space *space);
