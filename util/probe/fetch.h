/* From an argument such as "file->f_flags" to the kernel's "+64(%di):x32". */
#pragma once

#include "util/probe/sites.h"

struct fetch {
	const char *text; /* NULL if the variable cannot be read at this site */
	const char *type; /* may be NULL */
	const char *why;  /* without `text`: as in place.h, or NULL if there is no such variable */
};

/* An error is a fault of the argument itself, such as a member that does not exist. */
MUST_USE struct error *fetch_build(struct probed_binary *probed, const struct probe_site *site,
				   const struct probe_argument *argument, struct fetch *fetch);
