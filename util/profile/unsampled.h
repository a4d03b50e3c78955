/*
 * Puts CPU time that no sample saw into a profile, as the one frame [unsampled] under its thread's
 * name. It has a period but no samples, and is spread evenly over the time in which it was spent.
 */
#pragma once

#include "util/profile/profile.h"

/* Takes in any item that is not a sample. */
void unsampled_add(struct profile *profile, const struct item *item);
/* Shows or hides it all, by whether its share of the profile is large enough to matter. */
void unsampled_settle(struct profile *profile);
/* Shows it in both or in neither, since on one side of a comparison it would pass for a change. */
void unsampled_agree(struct profile *one, struct profile *other);
