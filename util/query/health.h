/* How far a profile can be trusted, and what would make it better. */
#pragma once

#include "util/query/selection.h"

/* Appends a sentence or two, ending in a newline, for each kind of gap in the weighed samples. */
void health_describe(const struct profile *profile, const struct metric *metric,
		     const struct weights *weights, struct buffer *out);
