#include "util/unwind/unwind.h"

#include "util/unwind/reference.h"

/* Each frame's place comes from the one before, so its memory is asked for early. */
enum {
	PREFETCH_DISTANCE = 768
};

struct walk {
	struct snapshot snapshot;
	struct registers registers;
	bool exact;            /* the pc was interrupted, and is no return address */
	bool by_frame_pointer; /* is how this frame was reached */
};

static bool is_known(const struct registers *registers, u8 number)
{
	return registers->known & BIT(number);
}

/* Where the rule keeps the caller's frame pointer with the return address above it; else 0. */
static s32 frame_record_offset(const struct arch *arch, const struct cfi_rule *rule)
{
	s32 fp_at = 0, return_at = 0;

	for (const struct cfi_saved *saved = rule->saved; saved < rule->saved + rule->saved_count;
	     saved++) {
		fp_at = saved->number == arch->fp ? saved->offset : fp_at;
		return_at = saved->number == rule->return_address ? saved->offset : return_at;
	}
	if (rule->signal_frame || rule->cfa_expression || (s64)return_at - fp_at != arch->word_size)
		return 0;
	/* On x86 any function may push that register first; only a CFA based on it shows use. */
	return arch->has_link_register ||
			       (rule->cfa_register == arch->fp && rule->cfa_offset == -(s64)fp_at)
		       ? fp_at
		       : 0;
}

static enum outcome find_cfa(const struct walk *walk, const struct cfi_rule *rule, u64 *cfa)
{
	const struct registers *registers = &walk->registers;
	const struct arch *arch = walk->snapshot.arch;
	bool is_value;

	if (UNLIKELY(rule->cfa_expression))
		return expression_evaluate(rule->cfa_expression, &walk->snapshot, registers, 0, cfa,
					   &is_value);
	if (is_known(registers, rule->cfa_register))
		*cfa = registers->values[rule->cfa_register] + rule->cfa_offset;
	else if (is_known(registers, arch->fp) && frame_record_offset(arch, rule))
		*cfa = registers->values[arch->fp] - frame_record_offset(arch, rule);
	else
		return STOPPED;
	return STEPPED;
}

static enum outcome restore(const struct walk *walk, const struct cfi_saved *saved, u64 cfa,
			    u64 *value)
{
	const struct registers *registers = &walk->registers;
	u64 address = cfa + saved->offset;

	if (UNLIKELY(saved->expression)) {
		bool is_value;
		enum outcome outcome = expression_evaluate(saved->expression, &walk->snapshot,
							   registers, cfa, &address, &is_value);

		*value = address;
		if (outcome != STEPPED || is_value)
			return outcome;
	}
	if (snapshot_read(&walk->snapshot, address, value))
		return STEPPED;
	/* In an epilogue, CFI goes on pointing at slots that have been popped. */
	*value = registers->values[saved->number];
	return walk->exact && address < walk->snapshot.stack_start &&
			       is_known(registers, saved->number) &&
			       saved->number != walk->snapshot.arch->pc
		       ? STEPPED
		       : STOPPED;
}

static enum outcome step_by_rule(struct walk *walk, const struct cfi_rule *rule)
{
	struct registers *registers = &walk->registers;
	const struct arch *arch = walk->snapshot.arch;
	u64 cfa, restored[ARCH_MAX_REGISTERS];
	u64 known = (registers->known & (arch->callee_saved | BIT(rule->return_address)) &
		     ~BIT(arch->pc)) |
		    BIT(arch->sp);
	enum outcome outcome = find_cfa(walk, rule, &cfa);

	if (outcome != STEPPED)
		return outcome;
	snapshot_prefetch(&walk->snapshot, cfa + PREFETCH_DISTANCE, 128);
	for (size_t i = 0; i < rule->saved_count; i++) {
		outcome = restore(walk, &rule->saved[i], cfa, &restored[i]);
		if (outcome == UNSUPPORTED)
			return outcome;
		known = outcome == STEPPED ? known | BIT(rule->saved[i].number)
					   : known & ~BIT(rule->saved[i].number);
	}
	/* Only a frame that was interrupted can be empty, and only a signal's can lead down. */
	if (!(known & BIT(rule->return_address)) ||
	    (!rule->signal_frame && is_known(registers, arch->sp) &&
	     cfa < registers->values[arch->sp] + !walk->exact))
		return STOPPED;

	registers->values[arch->sp] = cfa;
	for (size_t i = 0; i < rule->saved_count; i++)
		registers->values[rule->saved[i].number] = restored[i];
	registers->values[arch->pc] =
		registers->values[rule->return_address] & walk->snapshot.code_mask;
	registers->known = (known & ~BIT(rule->return_address)) | BIT(arch->pc);
	walk->exact = rule->signal_frame;
	walk->by_frame_pointer = false;
	return registers->values[arch->pc] ? STEPPED : REACHED_ROOT;
}

/*
 * A leaf without CFI, as in the vdso, may have made no frame record. A link register that leads
 * to other code, and that the newest record does not hold, is then the only trace of its caller.
 */
static bool step_by_link_register(struct walk *walk)
{
	struct registers *registers = &walk->registers;
	const struct snapshot *snapshot = &walk->snapshot;
	const struct arch *arch = snapshot->arch;
	u64 link = registers->values[arch->return_address] & snapshot->code_mask, saved;

	if (!arch->has_link_register || !walk->exact || !is_known(registers, arch->return_address))
		return false;

	const struct mapping *own = process_find(snapshot->process, registers->values[arch->pc]);

	if (mapping_holds(own, link) || !process_find(snapshot->process, link) ||
	    !snapshot_read(snapshot, registers->values[arch->fp] + arch->word_size, &saved) ||
	    (saved & snapshot->code_mask) == link)
		return false;
	registers->values[arch->pc] = link;
	registers->known &= BIT(arch->fp) | BIT(arch->pc);
	walk->exact = false;
	return true;
}

static enum outcome step_by_frame_pointer(struct walk *walk)
{
	struct registers *registers = &walk->registers;
	const struct arch *arch = walk->snapshot.arch;
	u64 fp = registers->values[arch->fp], next_fp, pc;

	if (!is_known(registers, arch->fp))
		return STOPPED;
	if (step_by_link_register(walk))
		return STEPPED;
	/* A chain of frame pointers ends in zero, but a zero alone may be any variable. */
	if (!fp && walk->by_frame_pointer)
		return REACHED_ROOT;
	if (fp % arch->word_size || fp < registers->values[arch->sp] ||
	    !snapshot_read(&walk->snapshot, fp, &next_fp) ||
	    !snapshot_read(&walk->snapshot, fp + arch->word_size, &pc))
		return STOPPED;
	registers->values[arch->fp] = next_fp;
	registers->values[arch->pc] = pc & walk->snapshot.code_mask;
	registers->values[arch->sp] = fp + 2 * arch->word_size; /* or above, with a link register */
	registers->known =
		BIT(arch->fp) | BIT(arch->pc) | (arch->has_link_register ? 0 : BIT(arch->sp));
	walk->exact = false;
	walk->by_frame_pointer = true;
	return STEPPED;
}

/* Go calls the vdso on another stack. The frame pointer still leads to the goroutine's. */
static bool has_left_its_stack(const struct walk *walk, const struct cfi_rule *rule)
{
	enum {
		NEARBY = 4096
	};
	const struct arch *arch = walk->snapshot.arch;
	const u64 *values = walk->registers.values;

	return rule->may_switch_stack && arch->word_size == sizeof(u64) &&
	       llabs((s64)(values[arch->fp] - values[arch->sp])) > NEARBY;
}

static bool keeps_frame_record(const struct arch *arch, const struct cfi_rule *rule)
{
	return rule->kind == CFI_NONE ||
	       (rule->kind == CFI_RULE && frame_record_offset(arch, rule));
}

/*
 * The kernel followed frame pointers too, and beyond the copy. Its chain continues ours if it
 * passes through our last frame's record, and for as long as each function keeps such a record.
 */
static enum outcome follow_kernel_chain(const struct walk *walk, const struct cfi_rule *rule,
					u64 sampled_fp, struct chain kernels, u64_vec *chain)
{
	const struct arch *arch = walk->snapshot.arch;
	size_t next = 1;

	bool left_go_stack = has_left_its_stack(walk, rule);

	if (!is_known(&walk->registers, arch->fp) ||
	    (walk->registers.values[arch->fp] < walk->snapshot.stack_start && !left_go_stack))
		return STOPPED;
	for (u64 fp = sampled_fp; fp != walk->registers.values[arch->fp]; next++)
		if (next >= kernels.len || !snapshot_read(&walk->snapshot, fp, &fp))
			return STOPPED;
	for (; next < kernels.len && rule &&
	       (keeps_frame_record(arch, rule) ||
		(left_go_stack && rule->go && rule->kind == CFI_RULE));
	     next++)
		rule = snapshot_add_frame(&walk->snapshot,
					  kernels.entries[next] & walk->snapshot.code_mask, false,
					  chain);
	return rule && rule->kind == CFI_ROOT ? REACHED_ROOT : STOPPED;
}

static enum outcome walk_stack(struct walk *walk, struct chain kernels, u64_vec *chain)
{
	const struct arch *arch = walk->snapshot.arch;
	u64 sampled_fp = walk->registers.values[arch->fp];

	snapshot_prefetch(&walk->snapshot, walk->snapshot.stack_start, PREFETCH_DISTANCE);
	while (chain->len < MAX_FRAMES) {
		const struct cfi_rule *rule = snapshot_add_frame(
			&walk->snapshot, walk->registers.values[arch->pc], walk->exact, chain);

		if (!rule || rule->kind == CFI_UNKNOWN)
			return STOPPED;
		if (rule->kind == CFI_ROOT)
			return REACHED_ROOT;

		enum outcome outcome = UNLIKELY(has_left_its_stack(walk, rule)) ? STOPPED
				       : rule->kind == CFI_RULE ? step_by_rule(walk, rule)
								: step_by_frame_pointer(walk);

		if (outcome == STOPPED)
			return follow_kernel_chain(walk, rule, sampled_fp, kernels, chain);
		if (outcome != STEPPED)
			return outcome;
	}
	return STOPPED;
}

static bool start_walk(struct walk *walk, const struct arch *arch, struct process *process,
		       const struct sample *sample)
{
	u64 sampled = sample->event->attr.sample_regs_user;
	u64 word_mask = arch->word_size == 4 ? UINT32_MAX : ~0ULL;

	walk->exact = true;
	for (u8 number = 0; number < arch->register_count; number++) {
		u64 bit = BIT(arch->registers[number].sample_bit);

		if (!(sampled & bit))
			continue;
		walk->registers.values[number] =
			sample->registers[__builtin_popcountll(sampled & (bit - 1))] & word_mask;
		walk->registers.known |= BIT(number);
	}
	walk->snapshot = (struct snapshot){ arch,
					    process,
					    sample->stack,
					    walk->registers.values[arch->sp],
					    sample->stack_size,
					    word_mask };
	/* A signature takes the bits above the address space, whose top is where the vdso is. */
	if (arch->has_link_register && process->space && process->space->top > 1)
		walk->snapshot.code_mask = ~0ULL >> __builtin_clzll(process->space->top - 1);
	return is_known(&walk->registers, arch->pc) && is_known(&walk->registers, arch->sp);
}

/* Copies the kernel's own frames, and returns what it made of the user's. */
static struct chain split_kernel_chain(struct chain whole, u64_vec *chain)
{
	size_t at = 0;

	for (; at < whole.len && whole.entries[at] != (u64)PERF_CONTEXT_USER; at++)
		vec_push(chain, whole.entries[at]);
	return at < whole.len ? (struct chain){ whole.entries + at + 1, whole.len - at - 1 }
			      : (struct chain){ 0 };
}

/* A process has no user stack while exec() replaces it, or after exit() has freed it. */
static bool has_user_stack(const struct walk *walk, const struct sample *sample,
			   struct chain kernels)
{
	if (sample->stack_size || sample->cpumode == PERF_RECORD_MISC_USER)
		return true;
	return (kernels.len || sample->event->attr.exclude_callchain_user) &&
	       process_find(walk->snapshot.process,
			    walk->registers.values[walk->snapshot.arch->pc]);
}

struct chain unwind(struct unwinder *unwinder, const struct arch *kernel_arch,
		    struct process *process, const struct sample *sample)
{
	const struct arch *arch = kernel_arch && sample->registers_abi == PERF_SAMPLE_REGS_ABI_32
					  ? arch_compat(kernel_arch)
					  : kernel_arch;
	u64_vec *chain = &unwinder->chain;
	enum outcome outcome = sample->registers ? STOPPED : REACHED_ROOT;
	struct walk walk = { 0 };

	chain->len = 0;
	struct chain kernels = split_kernel_chain(sample->chain, chain);
	size_t user_start = chain->len;

	if (sample->registers && arch && start_walk(&walk, arch, process, sample)) {
		const struct registers sampled = walk.registers;
		bool has_reference = arch == arch_host();

		if (!has_user_stack(&walk, sample, kernels))
			outcome = REACHED_ROOT;
		else
			outcome = unwinder->force_libunwind && has_reference
					  ? UNSUPPORTED
					  : walk_stack(&walk, kernels, chain);
		if (outcome == UNSUPPORTED && has_reference) {
			chain->len = user_start;
			outcome = reference_walk(&unwinder->reference, &walk.snapshot, &sampled,
						 chain);
		}
		/* Where the thread was is a fact, even if no mapping is known there. */
		if (outcome != REACHED_ROOT && chain->len == user_start) {
			vec_push(chain, PERF_CONTEXT_USER);
			vec_push(chain, sampled.values[arch->pc]);
		}
	}
	if (outcome != REACHED_ROOT)
		vec_push(chain, PERF_CONTEXT_USER);
	return (struct chain){ chain->items, chain->len };
}

struct chain cut_at_non_code(struct unwinder *unwinder, struct process *process, struct chain whole)
{
	u64_vec *chain = &unwinder->chain;

	chain->len = 0;
	struct chain user = split_kernel_chain(whole, chain);
	size_t kept = 1; /* where the thread was is a fact */

	while (kept < user.len && process_find(process, user.entries[kept] - 1))
		kept++;
	if (kept >= user.len)
		return whole;
	vec_push(chain, PERF_CONTEXT_USER);
	for (size_t i = 0; i < kept; i++)
		vec_push(chain, user.entries[i]);
	/* A return address of zero marks a thread's root. */
	if (user.entries[kept])
		vec_push(chain, PERF_CONTEXT_USER);
	return (struct chain){ chain->items, chain->len };
}

void unwinder_free(struct unwinder *unwinder)
{
	reference_free(unwinder->reference);
	vec_free(&unwinder->chain);
}
