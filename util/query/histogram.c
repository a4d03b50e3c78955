#include "util/query/histogram.h"

static int compare_portions(const void *left, const void *right)
{
	const struct portion *a = left, *b = right;

	return compare_weights(a->weight, b->weight) ?: COMPARE(a->index, b->index);
}

portion_vec histogram_rank(struct histogram *histogram)
{
	portion_vec ranked = { 0 };

	vec_foreach(portion, &histogram->portions)
		if (weight_exists(portion->weight))
			vec_push(&ranked, *portion);
	vec_sort(&ranked, compare_portions);
	histogram_free(histogram);
	return ranked;
}

void histogram_free(struct histogram *histogram)
{
	vec_free(&histogram->portions);
	map_free(&histogram->numbers);
}

struct weight portions_sum(const portion_vec *portions)
{
	struct weight sum = { 0 };

	vec_foreach(portion, portions)
		weight_add(&sum, portion->weight);
	return sum;
}
