/*
 * A place is where a value is, in terms that the kernel can fetch when a probe fires. This works it
 * out from a variable's DWARF location, which is a small program for a stack machine.
 */
#pragma once

#include "util/probe/sites.h"

/* Why a probe cannot read a value at a site. obstacle_text() has the words for each. */
enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_NOT_IN_SCOPE,
	OBSTACLE_OPTIMIZED_OUT,
	OBSTACLE_NEEDS_PROLOGUE,
	OBSTACLE_NO_VALUE_YET,
	OBSTACLE_RETURNED,
	OBSTACLE_COMPUTED,
	OBSTACLE_SPLIT,
	OBSTACLE_NOT_IN_MEMORY,
	OBSTACLE_FLOAT_REGISTER,
	OBSTACLE_NO_CFI,
	OBSTACLE_THREAD_LOCAL,
	OBSTACLE_PER_CPU,
	OBSTACLE_OTHER_LIBRARY,
	OBSTACLE_NO_SYMBOL,
	OBSTACLE_AMBIGUOUS_SYMBOL,
};

/* The end of a sentence about the value, such as "is optimized out". */
NEVER_NULL const char *obstacle_text(enum obstacle obstacle);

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

/* Of `size` bytes at `offset` in a variable. */
enum obstacle place_of_variable(struct probed_binary *probed, const struct probe_site *site,
				Dwarf_Die *variable, u64 offset, u64 size,
				struct value_place *place);
enum obstacle place_in_register(struct probed_binary *probed, u64 number,
				struct value_place *place);
/* From the place of a pointer to that of what it points at. */
enum obstacle place_follow(struct probed_binary *probed, const struct probe_site *site,
			   struct value_place *place);
/* Writes a place as a fetch, unless there is an obstacle. */
enum obstacle place_spell(struct probed_binary *probed, const struct probe_site *site,
			  const struct value_place *place, const char **fetch);
