/* From source lines to sites: the instructions where the lines' statements start. */
#pragma once

#include "util/probe/sites.h"

/* Appends a site for each line in the range that has code in this instance of a function. */
void statements_find(struct probed_binary *probed, const struct probe_site *instance, int first,
		     int last, site_vec *sites);
/* The same for a FILE:LINE that is inside a function of another file, by #include or #line. */
void statements_find_included(struct probed_binary *probed, const struct probe_point *point,
			      site_vec *sites);
/* Sorts sites by line, and lists their lines as the point would count them: "2, 4-6". */
NEVER_NULL const char *statements_describe(site_vec *sites, const struct probe_point *point,
					   struct arena *arena);

/* The prologue is the code with which a function sets its frame up. */
struct prologue_end {
	u64 address;
	bool marked; /* by the compiler; else it is a guess, the function's second statement */
};

/* For the function that starts at the site. False if it is not known. */
bool statements_find_prologue_end(const struct probe_site *site, struct prologue_end *end);
