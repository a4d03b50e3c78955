/*
 * Where a file's functions start and end, according to its .eh_frame section. That has an entry
 * (an FDE) for each function, and survives stripping. Addresses here are the file's own.
 */
#pragma once

#include "util/base/ranges.h"
#include "util/binary/image.h"

/* The sorted table in .eh_frame_hdr. Its entries are pairs of 32-bit offsets from `base`. */
struct eh_frame_table {
	u64 base, address, size;
	u64 first_function;
};

/* False if the image has none, or not in the encoding that all linkers use. */
bool eh_frame_find_table(const struct image *image, struct eh_frame_table *table);

struct eh_frame_index;

/* The image must outlive the index. A NULL image has no functions. */
NEVER_NULL struct eh_frame_index *eh_frame_index_new(const struct image *image);
/* NULL is fine. */
void eh_frame_index_free(struct eh_frame_index *index);
/* The function around an address; all zero if there is none. */
struct range eh_frame_function_at(const struct eh_frame_index *index, u64 address);
