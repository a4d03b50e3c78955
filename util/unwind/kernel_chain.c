/*
 * The kernel followed frame pointers too, and beyond the copy: up a deep stack, and on to another
 * one. Its chain continues ours if it passes through our last frame's record, and for as long as
 * each function keeps such a record.
 */
#include "util/unwind/walk.h"

/* An address that is never mapped. It stands for any number of frames, and shows as [unknown]. */
enum {
	MISSING_FRAMES = 0
};

static bool keeps_frame_record(const struct arch *arch, const struct rule *rule)
{
	return rule->kind == RULE_FRAME_RECORD || rule->kind == RULE_JIT ||
	       (rule->kind == RULE_CFA && rule_frame_record(arch, rule));
}

/* The index in the kernel's chain of the return address that the frame pointer leads to; or 0. */
static size_t place_in_kernel_chain(const struct stack_walk *walk)
{
	const struct snapshot *snapshot = &walk->snapshot;
	u8 fp_number = snapshot->arch->fp;
	size_t next = 1;

	if (!register_is_known(&walk->registers, fp_number))
		return 0;
	for (u64 fp = walk->sampled_fp; fp != walk->registers.values[fp_number]; next++)
		if (next >= walk->kernels.len || !snapshot_read(snapshot, fp, &fp))
			return 0;
	return next < walk->kernels.len ? next : 0;
}

/*
 * Appends the function that a record belongs to, given the record's return address. Only a direct
 * call tells which that is, and only its start is known.
 */
static bool add_owner_of_record(const struct snapshot *snapshot, u64 pc, u64_vec *chain)
{
	u64 callee;

	return may_be_return_address(snapshot, pc, &callee) && callee &&
	       snapshot_add_frame(snapshot, callee, true, chain);
}

static void add_missing_frames(u64_vec *chain)
{
	vec_push(chain, PERF_CONTEXT_USER);
	vec_push(chain, MISSING_FRAMES);
}

/*
 * Whether a signal interrupted this frame on another stack than the handler's, which was copied.
 * The frame pointer then leads to some ancestor, if the code has left it alone.
 */
static bool is_beyond_alternate_stack(const struct stack_walk *walk)
{
	const struct snapshot *snapshot = &walk->snapshot;
	u64 sp = walk->registers.values[snapshot->arch->sp];

	return walk->exact && sp - snapshot->stack_start > snapshot->stack_size;
}

static u64 kernel_address(const struct stack_walk *walk, size_t index)
{
	return walk->kernels.entries[index] & walk->snapshot.code_mask;
}

enum step_result kernel_chain_follow(const struct stack_walk *walk, const struct rule *rule,
				     u64_vec *chain)
{
	const struct snapshot *snapshot = &walk->snapshot;
	const struct arch *arch = snapshot->arch;
	const u64 *values = walk->registers.values;
	size_t next = place_in_kernel_chain(walk);
	bool is_whole = true;
	u64 callee;

	if (!next || (values[arch->fp] < values[arch->sp] && !rule->switches_stack))
		return STOPPED;
	if (rule->kind == RULE_CALLERS_RECORD) {
		/* One frame is missing, so the stack is whole even if it cannot be named. */
		if (!add_owner_of_record(snapshot, kernel_address(walk, next), chain))
			add_missing_frames(chain);
	} else if (!keeps_frame_record(arch, rule)) {
		if (!is_beyond_alternate_stack(walk) ||
		    !may_be_return_address(snapshot, kernel_address(walk, next), &callee))
			return STOPPED;
		is_whole = false;
		add_missing_frames(chain);
		add_owner_of_record(snapshot, kernel_address(walk, next), chain);
	}
	do
		rule = snapshot_add_frame(snapshot, kernel_address(walk, next++), false, chain);
	while (rule && keeps_frame_record(arch, rule) && next < walk->kernels.len);
	return is_whole && rule && rule->kind == RULE_ROOT ? REACHED_ROOT : STOPPED;
}
