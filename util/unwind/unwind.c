#include "util/unwind/unwind.h"

#include "util/unwind/reference.h"

/* Each frame's place comes from the one before, so its memory is asked for early. */
enum {
	PREFETCH_DISTANCE = 768
};

struct stack_walk {
	struct snapshot snapshot;
	struct registers registers;
	bool exact;            /* the pc was interrupted, and is no return address */
	bool by_frame_pointer; /* is how this frame was reached */
};

/* Where the rule keeps the caller's frame pointer with the return address above it; else 0. */
static s32 frame_record_offset(const struct arch *arch, const struct rule *rule)
{
	s32 fp_at = 0, return_at = 0;

	for (size_t i = 0; i < rule->saved_count; i++) {
		if (rule->saved[i].number == arch->fp)
			fp_at = rule->saved[i].offset;
		if (rule->saved[i].number == rule->return_address)
			return_at = rule->saved[i].offset;
	}
	if (rule->signal_frame || rule->cfa_expression || (s64)return_at - fp_at != arch->word_size)
		return 0;
	if (arch->has_link_register)
		return fp_at;
	/* On x86 any function may push that register first; only a CFA based on it shows use. */
	return rule->cfa_register == arch->fp && rule->cfa_offset == -(s64)fp_at ? fp_at : 0;
}

static enum step_result find_cfa(const struct stack_walk *walk, const struct rule *rule, u64 *cfa)
{
	const struct registers *registers = &walk->registers;
	const struct arch *arch = walk->snapshot.arch;
	bool is_value;

	if (UNLIKELY(rule->cfa_expression))
		return expression_evaluate(rule->cfa_expression, &walk->snapshot, registers, 0, cfa,
					   &is_value);
	if (register_is_known(registers, rule->cfa_register))
		*cfa = registers->values[rule->cfa_register] + rule->cfa_offset;
	else if (register_is_known(registers, arch->fp) && frame_record_offset(arch, rule))
		*cfa = registers->values[arch->fp] - frame_record_offset(arch, rule);
	else
		return STOPPED;
	return STEPPED;
}

static enum step_result restore(const struct stack_walk *walk, const struct saved_register *saved,
				u64 cfa, u64 *value)
{
	const struct registers *registers = &walk->registers;
	u64 address = cfa + saved->offset;

	if (UNLIKELY(saved->expression)) {
		bool is_value;
		enum step_result result = expression_evaluate(saved->expression, &walk->snapshot,
							      registers, cfa, &address, &is_value);

		*value = address;
		if (result != STEPPED || is_value)
			return result;
	}
	if (snapshot_read(&walk->snapshot, address, value))
		return STEPPED;
	/* In an epilogue, CFI goes on pointing at slots that have been popped. */
	bool was_popped = walk->exact && address < walk->snapshot.stack_start &&
			  saved->number != walk->snapshot.arch->pc;

	*value = registers->values[saved->number];
	return was_popped && register_is_known(registers, saved->number) ? STEPPED : STOPPED;
}

/* A caller's frame lies above its callee's. Only a frame that was interrupted can be empty. */
static bool leads_upwards(const struct stack_walk *walk, u64 cfa)
{
	u8 sp = walk->snapshot.arch->sp;

	if (!register_is_known(&walk->registers, sp))
		return true;
	return walk->exact ? cfa >= walk->registers.values[sp] : cfa > walk->registers.values[sp];
}

static enum step_result step_by_rule(struct stack_walk *walk, const struct rule *rule)
{
	struct registers *registers = &walk->registers;
	const struct arch *arch = walk->snapshot.arch;
	u64 cfa, restored[ARCH_MAX_REGISTERS];
	u64 preserved = (arch->callee_saved | BIT(rule->return_address)) & ~BIT(arch->pc);
	u64 known = (registers->known & preserved) | BIT(arch->sp);
	enum step_result result = find_cfa(walk, rule, &cfa);

	if (result != STEPPED)
		return result;
	snapshot_prefetch(&walk->snapshot, cfa + PREFETCH_DISTANCE, 128);
	for (size_t i = 0; i < rule->saved_count; i++) {
		result = restore(walk, &rule->saved[i], cfa, &restored[i]);
		if (result == UNSUPPORTED)
			return result;
		if (result == STEPPED)
			known |= BIT(rule->saved[i].number);
		else
			known &= ~BIT(rule->saved[i].number);
	}
	if (!(known & BIT(rule->return_address)))
		return STOPPED;
	/* A signal's handler may have a stack of its own. */
	if (!rule->signal_frame && !leads_upwards(walk, cfa))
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
static bool step_by_link_register(struct stack_walk *walk)
{
	struct registers *registers = &walk->registers;
	const struct snapshot *snapshot = &walk->snapshot;
	const struct arch *arch = snapshot->arch;
	u64 link = registers->values[arch->return_address] & snapshot->code_mask, saved;

	if (!arch->has_link_register || !walk->exact ||
	    !register_is_known(registers, arch->return_address))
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

static enum step_result step_by_frame_pointer(struct stack_walk *walk)
{
	struct registers *registers = &walk->registers;
	const struct arch *arch = walk->snapshot.arch;
	u64 fp = registers->values[arch->fp], next_fp, pc;

	if (!register_is_known(registers, arch->fp))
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
static bool has_left_its_stack(const struct stack_walk *walk, const struct rule *rule)
{
	enum {
		NEARBY = 4096
	};
	const struct arch *arch = walk->snapshot.arch;
	const u64 *values = walk->registers.values;

	return rule->may_switch_stack && arch->word_size == sizeof(u64) &&
	       llabs((s64)(values[arch->fp] - values[arch->sp])) > NEARBY;
}

static bool keeps_frame_record(const struct arch *arch, const struct rule *rule)
{
	return rule->kind == RULE_FRAME_POINTER ||
	       (rule->kind == RULE_CFA && frame_record_offset(arch, rule));
}

/*
 * The kernel followed frame pointers too, and beyond the copy. Its chain continues ours if it
 * passes through our last frame's record, and for as long as each function keeps such a record.
 */
static enum step_result follow_kernel_chain(const struct stack_walk *walk, const struct rule *rule,
					    u64 sampled_fp, struct chain kernels, u64_vec *chain)
{
	const struct arch *arch = walk->snapshot.arch;
	size_t next = 1;

	bool left_go_stack = has_left_its_stack(walk, rule);

	if (!register_is_known(&walk->registers, arch->fp) ||
	    (walk->registers.values[arch->fp] < walk->snapshot.stack_start && !left_go_stack))
		return STOPPED;
	for (u64 fp = sampled_fp; fp != walk->registers.values[arch->fp]; next++)
		if (next >= kernels.len || !snapshot_read(&walk->snapshot, fp, &fp))
			return STOPPED;
	for (; next < kernels.len && rule &&
	       (keeps_frame_record(arch, rule) ||
		(left_go_stack && rule->go && rule->kind == RULE_CFA));
	     next++)
		rule = snapshot_add_frame(&walk->snapshot,
					  kernels.entries[next] & walk->snapshot.code_mask, false,
					  chain);
	return rule && rule->kind == RULE_ROOT ? REACHED_ROOT : STOPPED;
}

static enum step_result step(struct stack_walk *walk, const struct rule *rule)
{
	if (UNLIKELY(has_left_its_stack(walk, rule)))
		return STOPPED;
	return rule->kind == RULE_CFA ? step_by_rule(walk, rule) : step_by_frame_pointer(walk);
}

static enum step_result walk_stack(struct stack_walk *walk, struct chain kernels, u64_vec *chain)
{
	const struct arch *arch = walk->snapshot.arch;
	u64 sampled_fp = walk->registers.values[arch->fp];

	snapshot_prefetch(&walk->snapshot, walk->snapshot.stack_start, PREFETCH_DISTANCE);
	while (chain->len < MAX_FRAMES) {
		const struct rule *rule = snapshot_add_frame(
			&walk->snapshot, walk->registers.values[arch->pc], walk->exact, chain);

		if (!rule || rule->kind == RULE_UNKNOWN)
			return STOPPED;
		if (rule->kind == RULE_ROOT)
			return REACHED_ROOT;

		enum step_result result = step(walk, rule);

		if (result == STOPPED)
			return follow_kernel_chain(walk, rule, sampled_fp, kernels, chain);
		if (result != STEPPED)
			return result;
	}
	return STOPPED;
}

static bool start_walk(struct stack_walk *walk, const struct arch *arch, struct process *process,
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
	return register_is_known(&walk->registers, arch->pc) &&
	       register_is_known(&walk->registers, arch->sp);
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
static bool has_user_stack(const struct stack_walk *walk, const struct sample *sample,
			   struct chain kernels)
{
	if (sample->stack_size || sample->cpumode == PERF_RECORD_MISC_USER)
		return true;
	return (kernels.len || sample->event->attr.exclude_callchain_user) &&
	       process_find(walk->snapshot.process,
			    walk->registers.values[walk->snapshot.arch->pc]);
}

/* Appends the user's frames to the chain. */
static enum step_result unwind_user_stack(struct unwinder *unwinder, struct stack_walk *walk,
					  struct chain kernels)
{
	const struct arch *arch = walk->snapshot.arch;
	const struct registers sampled = walk->registers;
	bool has_reference = arch == arch_host();
	u64_vec *chain = &unwinder->chain;
	size_t user_start = chain->len;
	enum step_result result = UNSUPPORTED;

	if (!unwinder->force_libunwind || !has_reference)
		result = walk_stack(walk, kernels, chain);
	if (result == UNSUPPORTED && has_reference) {
		if (!unwinder->reference)
			unwinder->reference = reference_new();
		chain->len = user_start;
		result = reference_walk(unwinder->reference, &walk->snapshot, &sampled, chain);
	}
	/* Where the thread was is a fact, even if no mapping is known there. */
	if (chain->len == user_start) {
		vec_push(chain, PERF_CONTEXT_USER);
		vec_push(chain, sampled.values[arch->pc]);
	}
	return result;
}

struct chain unwind(struct unwinder *unwinder, const struct arch *kernel_arch,
		    struct process *process, const struct sample *sample)
{
	const struct arch *arch = kernel_arch;
	u64_vec *chain = &unwinder->chain;
	struct stack_walk walk = { 0 };
	bool is_whole = !sample->registers; /* a kernel thread has no user stack */

	if (arch && sample->registers_abi == PERF_SAMPLE_REGS_ABI_32)
		arch = arch_compat(arch);
	chain->len = 0;

	struct chain kernels = split_kernel_chain(sample->chain, chain);

	if (sample->registers && arch && start_walk(&walk, arch, process, sample))
		is_whole = !has_user_stack(&walk, sample, kernels) ||
			   unwind_user_stack(unwinder, &walk, kernels) == REACHED_ROOT;
	if (!is_whole)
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

void attr_mark_unwound(struct perf_event_attr *attr)
{
	attr->sample_type &= ~(u64)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_regs_user = 0;
	attr->sample_stack_user = 0;
	attr->exclude_callchain_user = 0;
	attr->sample_max_stack = MAX_FRAMES;
}

void unwinder_free(struct unwinder *unwinder)
{
	reference_free(unwinder->reference);
	vec_free(&unwinder->chain);
}
