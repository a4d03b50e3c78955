/*
 * How far a profile can be trusted. Its health is a list of gaps, such as lost samples, unnamed
 * code and truncated stacks, each with what would close it.
 */
#pragma once

#include "util/pipeline/gaps.h"
#include "util/query/selection.h"

struct health {
	gap_vec gaps;
	struct arena strings;
};

/* Shares are of the weighed samples, and by weight, as in the table. */
struct health health_of(const struct profile *profile, const struct metric *metric,
			const struct weights *weights);
void health_free(struct health *health);

/* Appends the whole text of each gap, a line each. */
void health_describe(const struct profile *profile, const struct metric *metric,
		     const struct weights *weights, struct buffer *out);
