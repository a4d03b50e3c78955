/* A thread as a sample froze it, and the registers of the frame being unwound. */
#pragma once

#include "arch/arch.h"
#include "util/machine/tasks.h"
#include "util/unwind/cfi.h"

struct snapshot {
	const struct arch *arch;
	struct process *process;
	const u8 *stack;
	u64 stack_start, stack_size;
	u64 code_mask; /* clears the signature from a return address */
};

struct registers {
	u64 known; /* a bit for each */
	u64 values[ARCH_MAX_REGISTERS];
};

enum outcome {
	STEPPED,
	REACHED_ROOT,
	STOPPED,     /* the copy has run out, or the stack makes no sense */
	UNSUPPORTED, /* an expression that libunwind may know */
};

static inline bool snapshot_read(const struct snapshot *snapshot, u64 address, u64 *value)
{
	u64 at = address - snapshot->stack_start;
	u32 narrow;

	if (at >= snapshot->stack_size || snapshot->stack_size - at < snapshot->arch->word_size)
		return false;
	if (snapshot->arch->word_size == sizeof(u64)) {
		memcpy(value, snapshot->stack + at, sizeof(*value));
	} else {
		memcpy(&narrow, snapshot->stack + at, sizeof(narrow));
		*value = narrow;
	}
	return true;
}

static inline void snapshot_prefetch(const struct snapshot *snapshot, u64 address, size_t size)
{
	u64 at = address - snapshot->stack_start;

	if (at < snapshot->stack_size)
		prefetch(snapshot->stack + at, MIN(size, snapshot->stack_size - at));
}

/*
 * Appends a frame to a chain and gives its rule, or NULL if no code is mapped there. Any pc
 * that is not `exact` is a return address, whose call instruction lies before it.
 */
static inline const struct cfi_rule *snapshot_add_frame(const struct snapshot *snapshot, u64 pc,
							bool exact, u64_vec *chain)
{
	const struct mapping *mapping = process_find(snapshot->process, pc - !exact);

	if (!mapping)
		return NULL;

	const struct cfi_rule *rule =
		cfi_rule_at(mapping->binary, mapping_offset(mapping, pc - !exact));

	/* Nothing called a signal's return code, so its address is exact too. */
	if (exact || rule->signal_frame)
		vec_push(chain, PERF_CONTEXT_USER);
	vec_push(chain, pc);
	return rule;
}

/* The value that an expression yields. `is_value` is false if that is where to read it from. */
enum outcome expression_evaluate(const struct cfi_expression *expression,
				 const struct snapshot *snapshot, const struct registers *registers,
				 u64 cfa, u64 *result, bool *is_value);
