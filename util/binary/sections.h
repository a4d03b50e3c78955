/* Opens an image's DWARF, whose sections may be compressed. */
#pragma once

#include <elfutils/libdw.h>

#include "util/binary/image.h"

/* Both sides are the image's. */
struct packed_section {
	u32 type;
	const u8 *bytes;
	size_t size;
	struct buffer plain;
	bool damaged;
};

typedef VEC(struct packed_section) packed_vec;

/*
 * NULL if it has none that can be read. The caller ends it before freeing the image. Lines and
 * the places of variables, a third of the bytes, may be left in `postponed` and read as zeros.
 */
Dwarf *sections_open(struct image *image, packed_vec *postponed);
/* Fills them in, and empties the list. False if one is damaged. */
bool sections_unpack(packed_vec *sections);
