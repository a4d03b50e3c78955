/* Which variable outside the function a name means at a site. */
#pragma once

#include "util/probe/sites.h"

/* `found->addr` is NULL if there is none. It is an error if there are several. */
MUST_USE struct error *globals_find(struct probed_binary *probed, const struct probe_site *site,
				    const char *name, Dwarf_Die *found);
