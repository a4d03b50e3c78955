/*
 * Trees of callers or callees over a weighed graph. A node merges the calls that read the same and
 * are reached by the same path; those are its members. A node gets its children only when it is
 * expanded, so a tree costs no more than the part that is looked at.
 */
#pragma once

#include "util/query/graph.h"

enum direction {
	TOWARDS_CALLEES,
	TOWARDS_CALLERS
};

struct member {
	u32 call;
	u32 start; /* the call whose weight it carries: towards callers, the first of its path */
	struct weight weight;
};

struct tree_node {
	u32 call; /* an example, for its text */
	enum direction direction;
	bool expanded;
	bool folds;     /* a function that calls itself stays one node; children inherit this */
	bool recursive; /* such a call was folded; known only once it is expanded */
	struct weight weight;
	struct weight self; /* towards callees: the part that ends here; whole once expanded */
	VEC(struct member) members;
	VEC(struct tree_node) children; /* heaviest first */
};

/* The whole tree, top down. */
struct tree_node tree_node_of_root(const struct graph *graph);
/* The whole tree, bottom up. It comes expanded, to where the samples were taken. */
struct tree_node tree_node_of_leaves(const struct graph *graph, bool folds);
/* The paths from or to a row. With `only_self`, those of the samples taken in it. */
struct tree_node tree_node_of_row(const struct graph *graph, u32 row, enum direction direction,
				  bool only_self);
void tree_node_expand(const struct graph *graph, struct tree_node *node);
/* The heaviest child that has samples with the call on their stacks; NULL if none has. */
struct tree_node *tree_node_towards(const struct graph *graph, struct tree_node *node, u32 call);
void tree_node_free(struct tree_node *node);
