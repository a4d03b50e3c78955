/* Folded stacks, the input of most flame-graph tools: "comm;root;...;leaf WEIGHT". */
#pragma once

#include "util/query/graph.h"

void folded_write(const struct graph *graph, FILE *out);
