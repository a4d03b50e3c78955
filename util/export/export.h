/* Writes a profile in the formats that other tools read. */
#pragma once

#include "util/query/diff.h"

/* Folded stacks, the input of most flame-graph tools: "comm;root;...;leaf WEIGHT". */
void folded_write(const struct graph *graph, FILE *out);
/* The format has no quoting, so a ';' in a name becomes ':'. */
void folded_add_name(struct buffer *path, const char *name);

/* A flame graph of the graph as it is weighed now, as one SVG file that needs nothing else. */
void svg_write(const struct graph *graph, const struct metric *metric, FILE *out);
/* The same for the new graph of a diff, coloured by how each call path has changed. */
void svg_write_diff(const struct diff *diff, FILE *out);

/* The gzipped protocol buffer that pprof, Pyroscope and Parca read. */
void pprof_write(const struct profile *profile, const struct metric *metric, FILE *out);
/* Turns on what a profile must keep for that format. */
void pprof_request(struct profile_options *options);
