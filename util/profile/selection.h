/* A part of a loaded profile, and the weight that each stack has in it. */
#pragma once

#include "util/profile/channel.h"

/* Anything left zero selects everything. Strings are the profile's own. */
struct selection {
	const struct channel *channel;
	const char *dso;              /* samples taken in this binary */
	const struct function *focus; /* stacks through a function with its name and binary */
	/* These need the profile's moments. */
	const struct task *task; /* by its pid and tid */
	u64 from, until;
	u64 half_life, now; /* with these, a sample weighs less as it ages */
};

struct weights {
	VEC(struct weight) self; /* by stack */
	VEC(bool) selected;      /* by stack, whatever the task and time */
	struct weight total;
	u64 truncated; /* samples */
};

/* Reuses the memory that `out` already has. */
void selection_weigh(const struct profile *profile, const struct selection *selection,
		     struct weights *out);
void weights_free(struct weights *weights);
