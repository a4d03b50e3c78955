/* Finds in the DWARF the instances of a function, and gives sites their scopes. */
#pragma once

#include "util/probe/sites.h"

/* Appends the start of every instance of the point's function, or of every function in its file. */
void instances_find(struct probed_binary *probed, const struct probe_point *point, site_vec *sites);
/* Gives a site that has no scopes the function around its address, if the DWARF has one. */
void site_add_function(struct probed_binary *probed, struct probe_site *site);
/* Adds the blocks around the site's address to its scopes, and perhaps the inlined calls. */
void site_add_inner_scopes(struct probed_binary *probed, struct probe_site *site, bool into_calls);
