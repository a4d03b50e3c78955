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
/* As place_of_variable(), but refuses a place that holds no value yet. */
const char *variable_locate(struct probed_binary *probed, const struct probe_site *site,
			    struct probe_variable *variable, u64 offset, u64 size,
			    struct value_place *place);
/* Why no part of it can be read there; NULL if one can. */
const char *variable_trouble(struct probed_binary *probed, const struct probe_site *site,
			     struct probe_variable *variable);

/* Moves a function's entry past its prologue, if the parameters wanted need that. NULL is all. */
void variables_settle(struct probed_binary *probed, struct probe_site *site,
		      const struct probe_spec *wanted);
