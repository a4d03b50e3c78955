/* Keeps a profile that never stops growing within bounds. */
#pragma once

#include "util/profile/profile.h"

/* Drops the first `count` timed samples, and takes their weight off their stacks. */
void profile_forget(struct profile *profile, size_t count);
/* Drops all that no timed sample needs from a settled profile. Every index but a function's
 * changes. */
void profile_compact(struct profile *profile);
