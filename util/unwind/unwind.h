/*
 * Unwinding: from a sample's registers and copy of the stack to an ordinary call chain.
 *
 * The walk (walk.h) applies one rule (rule.h) for each frame. rules.c says where a file's rules
 * come from: CFI (cfi.h), or else what can be derived without it (derive.h). Those for JIT code
 * come from the running process (live_code.h).
 */
#pragma once

#include "arch/arch.h"
#include "util/machine/tasks.h"
#include "util/unwind/live_code.h"
#include "util/unwind/stack_pages.h"

/* As many as a record can hold beside a sample's other fields. */
enum {
	MAX_FRAMES = 8170
};

/* Makes an event with stack dumps describe the chains that unwind() makes of them. */
void attr_mark_unwound(struct perf_event_attr *attr);

static inline bool event_was_unwound(const struct event *event)
{
	return event->attr.sample_max_stack == UNWOUND_MAX_STACK;
}

struct unwinder {
	bool force_libunwind;
	struct reference *reference; /* libunwind's state, made on first use */
	struct live_code live_code;
	struct stack_pages pages; /* of the sample to be unwound next, if the caller has any */
	u64_vec chain;
	/* For the chain's first entries, as far as rules led; 0 for markers and where unknown. */
	u64_vec stack_pointers;
};

/*
 * Gives the kernel's frames, then the user's. The chain ends in a PERF_CONTEXT_USER marker if it
 * did not reach the thread's root. It lasts until the next call.
 */
struct chain unwind(struct unwinder *unwinder, const struct arch *kernel_arch,
		    struct process *process, const struct sample *sample);
/*
 * The kernel takes whatever a frame pointer leads to for a return address, be it a password. This
 * ends its chain, as truncated, before the first that is not in code. The result lasts as above.
 */
struct chain cut_at_non_code(struct unwinder *unwinder, struct process *process,
			     struct chain whole);
void unwinder_free(struct unwinder *unwinder);
