#include "util/base/vec.h"

enum {
	DIGITS = 256,
	FEW_RUNS = 32
};

void *vec_grow_(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(wanted, MAX(*capacity * 2, 8));
	return xresize(items, *capacity, item_size);
}

struct sorting {
	char *from, *to;
	size_t len, item_size, key_offset;
};

static u64 key_at(const struct sorting *sort, size_t index)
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
static void sort_by_digit(struct sorting sort, int shift)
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

static size_t end_of_run(const struct sorting *sort, size_t start)
{
	size_t end = MIN(start + 1, sort->len);

	while (end < sort->len && key_at(sort, end - 1) <= key_at(sort, end))
		end++;
	return end;
}

/* Copies the items with each pair of sorted runs merged into one. */
static void merge_runs(struct sorting sort)
{
	for (size_t start = 0, end; start < sort.len; start = end) {
		size_t middle = end_of_run(&sort, start), left = start, right = middle;

		end = end_of_run(&sort, middle);
		for (size_t to = start; to < end; to++) {
			bool takes_right =
				left == middle ||
				(right < end && key_at(&sort, right) < key_at(&sort, left));
			size_t from = takes_right ? right++ : left++;

			copy_item(sort.to + to * sort.item_size, sort.from + from * sort.item_size,
				  sort.item_size);
		}
	}
}

/*
 * A radix sort from the lowest digit up, which passes over the bits that all keys share. Records
 * from a few rings are a few sorted runs, and those are quicker to merge.
 */
void vec_sort_by_key_(void *items, size_t len, size_t item_size, size_t key_offset)
{
	struct sorting sort = { items, NULL, len, item_size, key_offset };
	size_t runs = 1;
	u64 varying = 0;

	for (size_t i = 1; i < len; i++) {
		varying |= key_at(&sort, i - 1) ^ key_at(&sort, i);
		runs += key_at(&sort, i - 1) > key_at(&sort, i);
	}
	if (runs == 1)
		return;

	AUTO_FREE char *spare = xresize(NULL, len, item_size);

	sort.to = spare;
	while (runs > 1 && varying) {
		char *copy = sort.to;

		if (runs <= FEW_RUNS) {
			merge_runs(sort);
			runs = (runs + 1) / 2;
		} else {
			sort_by_digit(sort, __builtin_ctzll(varying));
			varying &= ~((DIGITS - 1ULL) << __builtin_ctzll(varying));
		}
		sort.to = sort.from;
		sort.from = copy;
	}
	if (sort.from != items)
		memcpy(items, sort.from, len * item_size);
}
