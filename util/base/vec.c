#include "util/base/vec.h"

/* Records from a few rings are a few sorted runs, and quicker to merge than to sort by digits. */
enum {
	DIGITS = 256,
	FEW_RUNS = 32
};

void *vec_grow_(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(wanted, MAX(*capacity * 2, 8));
	return xresize(items, *capacity, item_size);
}

static u64 key_at(const char *key)
{
	return *(const unaligned_u64 *)key;
}

struct sorting {
	char *from, *to;
	size_t bytes, item_size, key_offset;
};

static u64 key_of(const struct sorting *sorting, const char *item)
{
	return key_at(item + sorting->key_offset);
}

/* An item with a u64 member is a whole number of them. */
static inline void copy_item(char *to, const char *item, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(u64))
		*(unaligned_u64 *)(to + at) = key_at(item + at);
}

static void distribute(struct sorting sorting, int shift)
{
	const char *end = sorting.from + sorting.bytes;
	size_t place[DIGITS] = { 0 }, next = 0, size = sorting.item_size;

	for (const char *item = sorting.from; item < end; item += size)
		place[(key_of(&sorting, item) >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++)
		next += EXCHANGE(place[digit], next);
	for (const char *item = sorting.from; item < end; item += size)
		copy_item(sorting.to + place[(key_of(&sorting, item) >> shift) % DIGITS]++ * size,
			  item, size);
}

static const char *end_of_run(const struct sorting *sorting, const char *item)
{
	const char *end = sorting->from + sorting->bytes;

	while (item < end && (item += sorting->item_size) < end &&
	       key_of(sorting, item - sorting->item_size) <= key_of(sorting, item))
		continue;
	return item;
}

/* Halves the number of sorted runs. */
static void merge_runs(struct sorting sorting)
{
	for (const char *left = sorting.from, *right; left < sorting.from + sorting.bytes;
	     left = right) {
		const char *middle = end_of_run(&sorting, left),
			   *end = end_of_run(&sorting, middle);

		for (right = middle; left < middle && right < end;
		     sorting.to += sorting.item_size) {
			const char **least =
				key_of(&sorting, right) < key_of(&sorting, left) ? &right : &left;

			copy_item(sorting.to, EXCHANGE(*least, *least + sorting.item_size),
				  sorting.item_size);
		}
		sorting.to = mempcpy(mempcpy(sorting.to, left, middle - left), right, end - right);
		right = end;
	}
}

void vec_sort_by_key_(void *items, size_t len, size_t item_size, size_t key_offset)
{
	struct sorting sorting = { items, NULL, len * item_size, item_size, key_offset };
	size_t runs = 1;
	u64 varying = 0;

	for (size_t i = 1; i < len; i++) {
		u64 before = key_of(&sorting, sorting.from + (i - 1) * item_size),
		    key = key_of(&sorting, sorting.from + i * item_size);

		varying |= before ^ key;
		runs += before > key;
	}
	if (runs == 1)
		return;

	AUTO_FREE char *spare = sorting.to = xresize(NULL, len, item_size);

	for (bool merges = runs <= FEW_RUNS; merges ? runs > 1 : varying;
	     sorting.to = EXCHANGE(sorting.from, sorting.to)) {
		if (merges) {
			merge_runs(sorting);
			runs = (runs + 1) / 2;
		} else {
			distribute(sorting, __builtin_ctzll(varying));
			varying &= ~((DIGITS - 1ULL) << __builtin_ctzll(varying));
		}
	}
	if (sorting.from != items)
		memcpy(items, sorting.from, sorting.bytes);
}
