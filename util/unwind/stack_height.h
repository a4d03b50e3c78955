/*
 * For a function without CFI: its stack height at each instruction, from its own code. That is how
 * far the stack pointer is below the return address.
 */
#pragma once

#include "arch/arch.h"
#include "util/base/map.h"
#include "util/base/ranges.h"

struct stack_height {
	s32 bytes;                        /* below the return address */
	s32 saved_at[ARCH_MAX_REGISTERS]; /* the height just after a register was pushed; or 0 */
};

struct stack_heights {
	VEC(struct stack_height) distinct;
	range_vec instructions; /* those whose height is known, each an index into the above */
	bool returns;           /* along a path whose height is known throughout */
	bool makes_frame;       /* where the height is not known, a frame pointer may serve */
};

/* No height is known if paths meet at different ones, or the function returns at any but zero. */
NEVER_NULL struct stack_heights *stack_heights_survey(const struct arch *arch,
						      struct code function);
/* NULL if it is not known. */
const struct stack_height *stack_heights_at(const struct stack_heights *heights, u64 address);
void stack_heights_free(struct stack_heights *heights);
