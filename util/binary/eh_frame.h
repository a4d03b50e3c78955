/*
 * Where functions start and end, according to .eh_frame, which stripping leaves in place. The
 * rules in it are util/unwind's business.
 */
#pragma once

#include "util/base/ranges.h"

struct image;

/* The sorted table in .eh_frame_hdr. Its entries are pairs of 32-bit offsets from `base`. */
struct eh_frame_table {
	u64 base, address, size;
	u64 first_function;
};

/* An image's functions, found on first use. */
struct eh_frame_index {
	bool is_made, has_table;
	struct eh_frame_table table;
	range_vec functions; /* if there is no table */
};

/* False if the image has none, or not in the encoding that all linkers use. */
bool eh_frame_table_of(const struct image *image, struct eh_frame_table *table);
/* The function around an ELF address. All zero if there is none, or if `image` is NULL. */
struct range eh_frame_function_at(struct image *image, u64 address);
