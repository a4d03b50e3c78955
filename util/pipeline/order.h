/* Merges the per-CPU runs of a source into time order. */
#pragma once

#include "util/format/source.h"

/* Takes over `unordered`. Each FINISHED_ROUND still comes out, after the records it released. */
NEVER_NULL struct source *order_by_time(struct source *unordered);
