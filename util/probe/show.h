/* Lists what could be probed: functions (-F), variables (-V) and source lines (-L). */
#pragma once

#include "util/probe/probed_binary.h"
#include "util/probe/syntax.h"

/* Those that match a shell pattern. */
MUST_USE struct error *show_functions(struct probed_binary *probed, const char *pattern, FILE *out);
MUST_USE struct error *show_variables(struct probed_binary *probed, const struct probe_point *point,
				      FILE *out);
/* `source_root`, which may be NULL, is tried before the place where the code was built. */
MUST_USE struct error *show_lines(struct probed_binary *probed, const struct probe_point *range,
				  const char *source_root, FILE *out);
