#include "util/query/noise.h"

#include <math.h>

static double surprise(double seen, double expected)
{
	return seen > 0 ? seen * log(seen / expected) : 0;
}

/*
 * Counts of samples are taken as Poisson. Given how many the two have together, equal amounts
 * then split them binomially, in the ratio of the rates. This is the likelihood-ratio test of
 * that split, which unlike a normal curve holds for small counts and unequal rates.
 */
double noise_chance(struct estimate a, struct estimate b)
{
	if (!(a.period > 0 && b.period > 0))
		return 1;

	double seen = a.sum / a.period, both = seen + b.sum / b.period;
	double expected = both * b.period / (a.period + b.period);

	if (fabs(seen - expected) <= 0.5)
		return 1;
	seen += seen > expected ? -0.5 : 0.5; /* counts are whole; the curve is not */
	return erfc(
		sqrt(fmax(surprise(seen, expected) + surprise(both - seen, both - expected), 0)));
}
