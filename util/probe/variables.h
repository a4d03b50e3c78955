/* The variables in view at a site, and whether they hold a value there. */
#pragma once

#include "util/probe/place.h"

struct probe_variable {
	Dwarf_Die die;
	const char *name;
	bool parameter, global;
	u64 order; /* as declared */
};

typedef VEC(struct probe_variable) variable_vec;

/* Appends the parameters and locals, in the order of their declarations. */
void variables_in_view(const struct probe_site *site, variable_vec *variables);
bool variable_find_local(const struct probe_site *site, const char *name,
			 struct probe_variable *variable);
/* `found->addr` is NULL if there is none. It is an error if the name may mean several. */
MUST_USE struct error *variable_find_global(struct probed_binary *probed,
					    const struct probe_site *site, const char *name,
					    Dwarf_Die *found);

/* As place_of_variable(), but refuses a place that holds no value yet, or none any more. */
enum obstacle variable_locate(struct probed_binary *probed, const struct probe_site *site,
			      struct probe_variable *variable, u64 offset, u64 size,
			      struct value_place *place);
/* Why no part of it can be read there. */
enum obstacle variable_obstacle(struct probed_binary *probed, const struct probe_site *site,
				struct probe_variable *variable);

/*
 * Unoptimized code has no place for its parameters until its prologue has stored them. This moves
 * a function's entry past the prologue if that makes more of those wanted readable. NULL wants all.
 */
void variables_skip_prologue(struct probed_binary *probed, struct probe_site *site,
			     const struct probe_spec *wanted);
