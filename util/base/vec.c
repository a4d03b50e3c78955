#include "util/base/vec.h"

enum {
	DIGITS = 256
};

void *vec_grow_(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(wanted, MAX(*capacity * 2, 8));
	return xresize(items, *capacity, item_size);
}

struct radix_sort {
	char *from, *to;
	size_t len, item_size, key_offset;
};

static u64 key_at(const struct radix_sort *sort, size_t index)
{
	return *(const unaligned_u64 *)(sort->from + index * sort->item_size + sort->key_offset);
}

/* An item with a u64 member is a whole number of them. */
static inline void copy_item(char *to, const char *item, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(u64))
		*(unaligned_u64 *)(to + at) = *(const unaligned_u64 *)(item + at);
}

/* Copies the items in order of the byte of their keys that starts at bit `shift`. */
static void sort_by_digit(struct radix_sort sort, int shift)
{
	size_t place[DIGITS] = { 0 }, next = 0;

	for (size_t i = 0; i < sort.len; i++)
		place[(key_at(&sort, i) >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		size_t count = place[digit];

		place[digit] = next;
		next += count;
	}
	for (size_t i = 0; i < sort.len; i++) {
		size_t to = place[(key_at(&sort, i) >> shift) % DIGITS]++;

		copy_item(sort.to + to * sort.item_size, sort.from + i * sort.item_size,
			  sort.item_size);
	}
}

/* A radix sort from the lowest digit up, which passes over the bits that all keys share. */
void vec_sort_by_key_(void *items, size_t len, size_t item_size, size_t key_offset)
{
	struct radix_sort sort = { items, NULL, len, item_size, key_offset };
	bool is_sorted = true;
	u64 varying = 0;

	for (size_t i = 1; i < len; i++) {
		varying |= key_at(&sort, i - 1) ^ key_at(&sort, i);
		is_sorted &= key_at(&sort, i - 1) <= key_at(&sort, i);
	}
	if (is_sorted)
		return;

	AUTO_FREE char *spare = xresize(NULL, len, item_size);

	sort.to = spare;
	while (varying) {
		int shift = __builtin_ctzll(varying);
		char *sorted = sort.to;

		sort_by_digit(sort, shift);
		varying &= ~((DIGITS - 1ULL) << shift);
		sort.to = sort.from;
		sort.from = sorted;
	}
	if (sort.from != items)
		memcpy(items, sort.from, len * item_size);
}
