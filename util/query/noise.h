/* Whether two sampled amounts differ by more than sampling alone would make them. */
#pragma once

#include "util/base/core.h"

/* A sum of sampled periods, and the period that a sample of it stands for. */
struct estimate {
	double sum, period;
};

/* The chance of a gap this wide, either way, if the true amounts are equal. */
double noise_chance(struct estimate a, struct estimate b);
