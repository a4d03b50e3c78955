/* A flame graph as one SVG file that needs nothing else, however large the profile. */
#pragma once

#include "util/query/diff.h"

/* Draws the graph as it is weighed now. */
void svg_write(const struct graph *graph, const struct metric *metric, FILE *out);
/* Draws the new graph, coloured by how each call path has changed. */
void svg_write_diff(const struct diff *diff, FILE *out);
