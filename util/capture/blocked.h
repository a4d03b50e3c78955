/* Samples for waits that were already open when measuring began. */
#pragma once

#include "util/format/header.h"

/* Appends a context switch at `since` for each blocked one. Its period is how late we looked. */
void blocked_threads(struct buffer *out, struct event *switches, const u32_vec *tids, u64 since);
