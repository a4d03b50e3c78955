/* The call paths to or from a row, each as one line of text, for `report -g folded`. */
#pragma once

#include "util/query/call_tree.h"

struct path {
	const char *text; /* "main;parse;read" */
	struct weight weight;
};

struct paths {
	VEC(struct path) all; /* heaviest first */
	struct map by_text;
	struct arena texts;
};

/* All the paths of the tree that starts at a node. */
struct paths paths_of(const struct graph *graph, const struct tree_node *node, bool callers_first);
void paths_free(struct paths *paths);
