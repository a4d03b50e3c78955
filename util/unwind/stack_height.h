/*
 * Finds a frame's layout by following its function from the entry, for all instructions at once.
 * The stack height is how far the stack pointer has come down by then.
 */
#pragma once

#include "util/base/ranges.h"
#include "util/unwind/path.h"

struct stack_heights {
	VEC(struct frame_layout) layouts;
	range_vec instructions; /* each has an index into the above */
	bool returns;           /* at the height that it started with, which confirms the others */
	bool jumps_away;        /* likewise, through a pointer, as in a tail call */
	bool varies; /* paths meet with frames of different sizes, as they may after alloca() */
};

/* Nothing is known if paths meet at different heights, or the function returns at a wrong one. */
NEVER_NULL struct stack_heights *stack_heights_survey(const struct arch *arch,
						      struct code function);
/* NULL if it is not known. */
const struct frame_layout *stack_heights_at(const struct stack_heights *heights, u64 address);
void stack_heights_free(struct stack_heights *heights);

/* The part of some code that looks like the function around an address; no bytes if none does. */
struct code guess_function(const struct arch *arch, struct code around, u64 address);
