/* Threads that were already blocked when recording began, and so cause no context switch. */
#pragma once

#include "util/capture/target.h"
#include "util/format/header.h"

/* Appends a sample of `switches`, as the kernel would have made it, for each of the target's. */
void blocked_threads(struct buffer *out, struct event *switches, const struct target *target);
