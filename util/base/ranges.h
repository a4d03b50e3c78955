/* Address ranges that may nest or overlap: symbols, units, inlined calls, JIT code. */
#pragma once

#include "util/base/vec.h"

struct range {
	u64 start, end;
	u32 item;
	u32 outer; /* one past the nearest earlier range that may still be open; 0 if none */
};

typedef VEC(struct range) range_vec;

static inline void ranges_add(range_vec *ranges, u64 start, u64 end, u32 item)
{
	if (start < end)
		vec_push(ranges, (struct range){ start, end, item, 0 });
}

/* Call after adding and before finding. */
void ranges_index(range_vec *ranges);
/* Of the ranges that hold the address, the one with the highest item; NULL if none does. */
const struct range *ranges_find(const range_vec *ranges, u64 address);
