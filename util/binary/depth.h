/* For a function without CFI: how deep its stack is at each instruction, from its own code. */
#pragma once

#include "arch/arch.h"
#include "util/base/map.h"
#include "util/binary/ranges.h"

struct stack_depth {
	s32 bytes;                        /* below the return address */
	s32 saved_at[ARCH_MAX_REGISTERS]; /* the depth just after a register was pushed; or 0 */
};

struct depths {
	VEC(struct stack_depth) distinct;
	range_vec instructions; /* those whose depth is known, each an index into the above */
	bool returns;           /* along a path whose depth is known throughout */
	bool makes_frame;       /* where the depth is not known, a frame pointer may serve */
};

/* No depth is known if paths meet at different ones, or the function returns at any but zero. */
NEVER_NULL struct depths *depths_survey(const struct arch *arch, struct code function);
/* NULL if it is not known. */
const struct stack_depth *depths_at(const struct depths *depths, u64 address);
void depths_free(struct depths *depths);
