/* What only a function's instructions can tell. Only a program's code is looked at. */
#pragma once

#include "util/probe/sites.h"

/* Whether the function jumps back to the site. */
bool flow_is_loop_head(struct subject *subject, const struct site *site);
/* The kernel checks this for its own code, but would corrupt a program's. */
MUST_USE struct error *flow_check_boundary(struct subject *subject, const struct site *site);
/* Moves the start of an inlined call that has no recorded entry to where control comes in. */
void flow_find_entry(struct subject *subject, struct site *site);
