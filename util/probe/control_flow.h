/* What only a function's instructions can tell. They are read in programs, never in the kernel. */
#pragma once

#include "util/probe/sites.h"

/* Whether the function jumps back to the site. */
bool control_flow_is_loop_head(struct probed_binary *probed, const struct probe_site *site);
/* The kernel checks this for its own code, but would corrupt a program's. */
MUST_USE struct error *control_flow_check_boundary(struct probed_binary *probed,
						   const struct probe_site *site);
/* Moves the start of an inlined call that has no recorded entry to where control comes in. */
void control_flow_find_entry(struct probed_binary *probed, struct probe_site *site);
