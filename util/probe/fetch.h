/* From an argument such as "file->f_flags" to the kernel's "+64(%di):x32", at one site. */
#pragma once

#include "util/probe/place.h"

struct fetch {
	enum obstacle obstacle;
	const char *text; /* "+64(%di)"; not set if there is an obstacle */
	const char *type; /* "x32"; NULL leaves it to the kernel */
};

/* An error is a fault of the argument itself, such as a member that does not exist. */
MUST_USE struct error *fetch_build(struct probed_binary *probed, const struct probe_site *site,
				   const struct probe_argument *argument, struct fetch *fetch);
/* The error for an obstacle: what can be read at the site, and where the argument can be. */
MUST_USE NEVER_NULL struct error *fetch_explain(struct probed_binary *probed,
						const struct probe_site *site,
						const struct probe_point *point,
						const struct probe_argument *argument,
						enum obstacle obstacle);
