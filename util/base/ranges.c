#include "util/base/ranges.h"

/*
 * Links each range to the nearest earlier one that may hold an address past its start. A search
 * starts at the last range to start before the address, and follows those links.
 */
void ranges_index(range_vec *ranges)
{
	vec_sort_by_key(ranges, start);
	for (size_t i = 0; i < ranges->len; i++) {
		struct range *range = &ranges->items[i];

		for (range->outer = i; range->outer;) {
			const struct range *outer = &ranges->items[range->outer - 1];
			bool hidden = outer->start == range->start && outer->end <= range->end &&
				      outer->item <= range->item;

			if (outer->end > range->start && !hidden)
				break;
			range->outer = outer->outer;
		}
	}
}

const struct range *ranges_find(const range_vec *ranges, u64 address)
{
	const struct range *best = NULL;

	for (size_t next = vec_count_upto(ranges, start, address); next;) {
		const struct range *range = &ranges->items[next - 1];

		if (address < range->end && (!best || range->item > best->item))
			best = range;
		next = range->outer;
	}
	return best;
}
