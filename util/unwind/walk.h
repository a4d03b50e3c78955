/* One walk up a stack: the frame that it has reached, and the ways to step to the caller. */
#pragma once

#include "util/unwind/live_code.h"
#include "util/unwind/state.h"

struct stack_walk {
	struct snapshot snapshot;
	struct registers registers;
	bool exact;            /* the pc was interrupted, and is no return address */
	bool by_frame_pointer; /* is how this frame was reached */

	u64 sampled_fp;
	struct chain kernels; /* the user's frames as the kernel found them, by frame pointer */
	struct live_code *live_code;
	u64_vec *stack_pointers; /* see struct unwinder */
};

/* Appends frames to `chain` until it cannot go on, and says why. */
enum step_result walk_stack(struct stack_walk *walk, u64_vec *chain);

/*
 * Whether an address may be a return address. `callee` is what the call before it calls, as an
 * address in the process, or 0. JIT code is not looked at, since runtimes also plant addresses.
 */
bool may_be_return_address(const struct snapshot *snapshot, u64 pc, u64 *callee);
/* Whether the frame pointer is surely this frame's own. Stale return addresses make it unsure. */
bool walk_owns_record(const struct stack_walk *walk);

/* What RULE_JIT comes to for this frame. The result lasts until the next call. */
NEVER_NULL const struct rule *jit_frame_rule(const struct stack_walk *walk);
/* Appends what the kernel's chain has beyond this frame, whose rule has failed. */
enum step_result kernel_chain_follow(const struct stack_walk *walk, const struct rule *rule,
				     u64_vec *chain);
