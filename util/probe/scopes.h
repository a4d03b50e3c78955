/* Searching DWARF's tree of functions, inlined calls and blocks. */
#pragma once

#include "util/probe/sites.h"

/* Appends the start of every copy of the point's function, or of every function in its file. */
void scopes_find_instances(struct probed_binary *probed, const struct probe_point *point,
			   site_vec *sites);
/* Gives a site that has none the function around its address, if the DWARF has one. */
void scopes_find_function(struct probed_binary *probed, struct probe_site *site);
/* Adds the blocks around the site's address to its scopes, and perhaps the inlined calls. */
void scopes_descend(struct probed_binary *probed, struct probe_site *site, bool into_calls);
