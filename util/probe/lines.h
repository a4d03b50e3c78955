/* Source lines and the instructions where they start. */
#pragma once

#include "util/probe/sites.h"

static inline int site_first_line(const struct probe_site *site)
{
	return die_source_line(site_function(site));
}

/* Appends a site for each line in the range that has code in this instance of a function. */
void lines_find(struct probed_binary *probed, const struct probe_site *instance, int first,
		int last, site_vec *sites);
/* The same for a FILE:LINE that is inside a function of another file, by #include or #line. */
void lines_find_included(struct probed_binary *probed, const struct probe_point *point,
			 site_vec *sites);
/* Where the function that starts at the site has set its frame up; 0 if that is not known. */
u64 lines_prologue_end(const struct probe_site *site, bool *marked);
/* "2, 4-6" for those sites, counting from the line `base`. */
NEVER_NULL const char *lines_describe(struct arena *arena, site_vec *sites, int base);
