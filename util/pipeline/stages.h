/* The stages that are themselves sources. Each takes over its input. */
#pragma once

#include "util/machine/machine.h"

/* Goes before ordering, which holds records back. It writes ids into the records. */
NEVER_NULL struct source *hold_binaries(struct source *live, struct machines *machines);
/* Gives the records in time order. Each FINISHED_ROUND follows the records that it released. */
NEVER_NULL struct source *order_by_time(struct source *unordered);
/* Gives each sample whole, where the kernel recorded the user part of its chain later. */
NEVER_NULL struct source *join_deferred_chains(struct source *ordered);
