/*
 * Adds up weights by a key, and ranks the sums. This is how the queries answer "which threads,
 * functions, callers or binaries weigh most?"
 */
#pragma once

#include "util/profile/state.h"

/* The sum for one key. */
struct portion {
	u32 index; /* of an example of what was added: a task, a frame or a row */
	struct weight weight;
	struct state_times states; /* of its period, where the query splits that */
};

typedef VEC(struct portion) portion_vec;

/* A zeroed histogram is empty. */
struct histogram {
	portion_vec portions;
	struct map numbers; /* of the keys, from 1 */
};

/* Gives the key's portion, until the next call. The first index for a key stays its example. */
static inline struct portion *histogram_add(struct histogram *histogram, u64 key, u32 index,
					    struct weight weight)
{
	u32 number = map_number(&histogram->numbers, key);

	if (number > histogram->portions.len)
		vec_push(&histogram->portions, (struct portion){ index });

	struct portion *portion = &histogram->portions.items[number - 1];

	weight_add(&portion->weight, weight);
	return portion;
}

/* Empties the histogram. Gives the portions that weigh anything: heaviest first, then by index. */
portion_vec histogram_rank(struct histogram *histogram);
void histogram_free(struct histogram *histogram);

struct weight portions_sum(const portion_vec *portions);
