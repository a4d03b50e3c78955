/* The kernel's lists of probes, in tracefs. Other people's are there too. */
#pragma once

#include "util/probe/probe.h"

bool registry_has(const char *group, const char *event);
/* Defines all of the plan, or none of it. */
MUST_USE struct error *registry_add(const struct probe_plan *plan);

/* Patterns are [GROUP:]EVENT, with wildcards. Without a group they mean probe and probe_*. */
MUST_USE struct error *registry_delete(const name_vec *patterns);
/* With no pattern, prints every probe. */
MUST_USE struct error *registry_list(const name_vec *patterns, const struct search_options *search,
				     FILE *out);
