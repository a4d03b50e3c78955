/* For assembly with neither CFI nor a frame pointer: how deep its stack is, from its own code. */
#pragma once

#include "arch/arch.h"

struct stack_depth {
	s32 bytes;                        /* below the return address */
	s32 saved_at[ARCH_MAX_REGISTERS]; /* the depth just after a register was pushed; or 0 */
};

/*
 * The depth at an address in a function. False unless the function moves the stack pointer only
 * by known amounts, has one depth wherever paths meet, and is back at zero wherever it returns.
 */
bool stack_depth_at(const struct arch *arch, struct code function, u64 address,
		    struct stack_depth *out);
