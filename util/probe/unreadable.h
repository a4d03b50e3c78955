/* The message for a variable that a probe cannot read. */
#pragma once

#include "util/probe/sites.h"

/* Says what can be read at the site instead, and where this can be. `why` is NULL if absent. */
MUST_USE NEVER_NULL struct error *unreadable_explain(struct probed_binary *probed,
						     const struct probe_site *site,
						     const struct probe_point *point,
						     const struct probe_argument *argument,
						     const char *why);
