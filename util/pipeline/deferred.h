/*
 * Newer kernels can put off a sample's user frames until the thread leaves the kernel, and then
 * send them in a record of their own. This stage puts the two together again.
 */
#pragma once

#include "util/format/source.h"

/* Takes over `ordered`. A sample whose frames never come is marked as truncated. */
NEVER_NULL struct source *join_deferred_chains(struct source *ordered);
