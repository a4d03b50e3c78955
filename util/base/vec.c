#include "util/base/vec.h"

void *vec_grow_(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(wanted, MAX(*capacity * 2, 8));
	return xresize(items, *capacity, item_size);
}

static u64 key_at(const char *key)
{
	return *(const unaligned_u64 *)key;
}

void vec_sort_by_key_(void *items, size_t len, size_t item_size, size_t key_offset)
{
	enum {
		DIGIT_BITS = 8,
		DIGITS = 1 << DIGIT_BITS
	};
	char *from = items;
	u64 varying = 0;
	bool sorted = true;

	for (size_t i = 1; i < len; i++) {
		u64 before = key_at(from + (i - 1) * item_size + key_offset);
		u64 key = key_at(from + i * item_size + key_offset);

		varying |= before ^ key;
		sorted &= before <= key;
	}
	if (sorted)
		return;

	AUTO_FREE char *spare = xresize(NULL, len, item_size);
	char *to = spare;

	while (varying) {
		int shift = __builtin_ctzll(varying);
		size_t place[DIGITS] = { 0 }, next = 0;

		varying &= ~((DIGITS - 1ULL) << shift);
		for (size_t i = 0; i < len; i++)
			place[(key_at(from + i * item_size + key_offset) >> shift) % DIGITS]++;
		for (size_t digit = 0; digit < DIGITS; digit++)
			next += EXCHANGE(place[digit], next);
		for (const char *item = from; item < from + len * item_size; item += item_size) {
			char *copy = to + place[(key_at(item + key_offset) >> shift) % DIGITS]++ *
						  item_size;

			/* An item with a u64 member is a whole number of them. */
			for (size_t at = 0; at < item_size; at += sizeof(u64))
				*(unaligned_u64 *)(copy + at) = key_at(item + at);
		}
		to = EXCHANGE(from, to);
	}
	if (from != items)
		memcpy(items, from, len * item_size);
}
