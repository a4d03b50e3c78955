/*
 * Drops old samples, and what only they needed, so that the profile of `top` stays within bounds.
 */
#pragma once

#include "util/profile/profile.h"

/* Drops the first `count` timed samples, and takes their weight off their stacks. */
void profile_forget(struct profile *profile, size_t count);
/*
 * Drops the stacks, locations and tasks that no timed sample needs. The profile must be settled.
 * Every index changes, except those of functions.
 */
void profile_compact(struct profile *profile);
