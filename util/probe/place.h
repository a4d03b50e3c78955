/* Where a value is, in terms that the kernel can fetch when a probe fires. */
#pragma once

#include "util/probe/sites.h"

/* The number `base + offset`: the value itself, or its address if `in_memory`. */
struct value_place {
	const char *base; /* a fetch, such as "%di" or "+8(%bx)"; NULL for none */
	s64 offset;
	bool in_memory;
	enum {
		PLACE_PLAIN,
		PLACE_LINKED, /* `offset` is a link-time address */
		PLACE_SYMBOL, /* `base` is the name of a symbol in the kernel */
	} kind;
	u32 shift;  /* bits below the value, in a register that holds several */
	bool fixed; /* a stack slot that the DWARF gives for a whole scope, set or not */
};

/* These return NULL, or why not, as in "it IS OPTIMIZED OUT". */
extern const char place_optimized_out[], place_needs_prologue[];

/* Of `size` bytes at `offset` in a variable. */
const char *place_of_variable(struct probed_binary *probed, const struct probe_site *site,
			      Dwarf_Die *variable, u64 offset, u64 size, struct value_place *place);
/* From the place of a pointer to that of what it points at. */
const char *place_follow(struct probed_binary *probed, const struct probe_site *site,
			 struct value_place *place);
const char *place_spell(struct probed_binary *probed, const struct probe_site *site,
			const struct value_place *place, const char **fetch);
const char *place_in_register(struct probed_binary *probed, u64 number, struct value_place *place);
