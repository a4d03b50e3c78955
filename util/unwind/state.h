/*
 * What unwinding one sample works on. A snapshot is the thread as the sample froze it: its process,
 * and a copy of the newest part of its stack.
 */
#pragma once

#include "arch/arch.h"
#include "util/machine/tasks.h"
#include "util/unwind/rules.h"
#include "util/unwind/stack_pages.h"

struct snapshot {
	const struct arch *arch;
	struct process *process;
	const u8 *stack;
	u64 stack_start, stack_size;
	u64 code_mask; /* clears arm64's pointer signature from a return address */
	u64 time;
	struct stack_pages pages;
};

struct registers {
	u64 known; /* a bit for each */
	u64 values[ARCH_MAX_REGISTERS];
};

enum step_result {
	STEPPED,
	REACHED_ROOT,
	STOPPED,     /* the copy has run out, or the stack makes no sense */
	UNSUPPORTED, /* an expression that libunwind may know */
};

static inline bool register_is_known(const struct registers *registers, u8 number)
{
	return registers->known & BIT(number);
}

/* Reads one word. False if it is not in the copy. */
static inline bool snapshot_read(const struct snapshot *snapshot, u64 address, u64 *value)
{
	u64 at = address - snapshot->stack_start;
	size_t size = snapshot->arch->word_size;
	bool is_in_dump = at < snapshot->stack_size && snapshot->stack_size - at >= size;
	const u8 *bytes = is_in_dump ? snapshot->stack + at
				     : stack_pages_find(&snapshot->pages, address, size);
	u32 narrow;

	if (!bytes)
		return false;
	if (size == sizeof(u64)) {
		memcpy(value, bytes, sizeof(*value));
	} else {
		memcpy(&narrow, bytes, sizeof(narrow));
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
static inline const struct rule *snapshot_add_frame(const struct snapshot *snapshot, u64 pc,
						    bool exact, u64_vec *chain)
{
	u64 address = exact ? pc : pc - 1;
	const struct mapping *mapping = process_find(snapshot->process, address);

	if (!mapping)
		return NULL;

	const struct rule *rule =
		rules_find(mapping->binary, mapping_offset(mapping, address), exact);

	/* This marker says that the next address is exact, as is any that no call left behind. */
	if (exact || rule->signal_frame || rule->made_no_call)
		vec_push(chain, PERF_CONTEXT_USER);
	vec_push(chain, pc);
	return rule;
}

/* Evaluates a DWARF expression. `is_value` is false if `result` is where to read the value. */
enum step_result expression_evaluate(const struct rule_expression *expression,
				     const struct snapshot *snapshot,
				     const struct registers *registers, u64 cfa, u64 *result,
				     bool *is_value);
