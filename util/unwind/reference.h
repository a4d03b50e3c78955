/*
 * The reference unwinder: libunwind, run on a snapshot. It redoes a stack that has an expression
 * which mprof cannot evaluate, and tests compare mprof's own stacks with it.
 */
#pragma once

#include "util/unwind/state.h"

struct reference;

NEVER_NULL struct reference *reference_new(void);
/* Appends the stack to `chain`. Only for the host's architecture. */
enum step_result reference_walk(struct reference *reference, const struct snapshot *snapshot,
				const struct registers *registers, u64_vec *chain);
void reference_free(struct reference *reference);
