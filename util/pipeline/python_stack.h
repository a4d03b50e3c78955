/*
 * Puts the Python frames that the walker sent with a sample among its native ones. Each goes just
 * outside the call of the evaluator, _PyEval_EvalFrameDefault, that runs it.
 */
#pragma once

#include "util/pipeline/item.h"
#include "util/pipeline/python_code.h"

/* The Python frames that one call of the evaluator runs. */
struct python_run {
	size_t end;        /* in `frames`; they start where the previous run's end */
	u64 stack_address; /* see PYTHON_CALL_FROM_C */
	size_t after;      /* the entry of the native chain that they follow */
};

/* Zeroed but for `codes.machines`, it is empty. All else is of the sample in hand. */
struct python_stacks {
	struct python_codes codes;
	u64_vec frames; /* from the innermost */
	VEC(struct python_run) runs;
	u32_vec evaluators; /* entries of the native chain */
	u64_vec chain;
};

/*
 * Gives the chain of a live sample, which has been unwound, with its Python frames. It lasts until
 * the next call. `stack_pointers` is the unwinder's.
 */
struct chain python_stacks_merge(struct python_stacks *stacks, const struct item *item,
				 const u64_vec *stack_pointers);
void python_stacks_free(struct python_stacks *stacks);
