#include "util/unwind/unwind.h"

#include "util/unwind/reference.h"
#include "util/unwind/walk.h"

static bool start_walk(struct stack_walk *walk, const struct arch *arch, struct process *process,
		       const struct sample *sample, const struct stack_pages *pages)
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
					    word_mask,
					    sample->time,
					    *pages };
	walk->sampled_fp = walk->registers.values[arch->fp];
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
static bool has_user_stack(const struct stack_walk *walk, const struct sample *sample)
{
	if (sample->stack_size || sample->cpumode == PERF_RECORD_MISC_USER)
		return true;
	return (walk->kernels.len || sample->event->attr.exclude_callchain_user) &&
	       process_find(walk->snapshot.process,
			    walk->registers.values[walk->snapshot.arch->pc]);
}

/*
 * A walk waits for memory at each frame. Most frames are where the last sample had them, and those
 * can all be fetched at once.
 */
static void prefetch_frames(const struct snapshot *snapshot, const u64_vec *last_stack_pointers)
{
	enum {
		SAVED_REGISTERS = 56 /* the bytes below a caller's stack pointer that are read */
	};

	vec_foreach(sp, last_stack_pointers) {
		snapshot_prefetch(snapshot, *sp - SAVED_REGISTERS, 1);
		snapshot_prefetch(snapshot, *sp - 1, 1);
	}
}

/* Appends the user's frames to the chain. */
static enum step_result unwind_user_stack(struct unwinder *unwinder, struct stack_walk *walk)
{
	const struct arch *arch = walk->snapshot.arch;
	const struct registers sampled = walk->registers;
	bool has_reference = arch == arch_host();
	u64_vec *chain = &unwinder->chain;
	size_t user_start = chain->len;
	enum step_result result = UNSUPPORTED;

	if (!unwinder->force_libunwind || !has_reference)
		result = walk_stack(walk, chain);
	if (result == UNSUPPORTED && has_reference) {
		if (!unwinder->reference)
			unwinder->reference = reference_new();
		chain->len = user_start;
		unwinder->stack_pointers.len = 0;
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
	walk.kernels = split_kernel_chain(sample->chain, chain);
	walk.stack_pointers = &unwinder->stack_pointers;
	walk.live_code = &unwinder->live_code;

	bool can_walk = sample->registers && arch &&
			start_walk(&walk, arch, process, sample, &unwinder->pages);

	if (can_walk)
		prefetch_frames(&walk.snapshot, &unwinder->stack_pointers);
	unwinder->stack_pointers.len = 0;
	if (can_walk)
		is_whole = !has_user_stack(&walk, sample) ||
			   unwind_user_stack(unwinder, &walk) == REACHED_ROOT;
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
	attr->sample_max_stack = UNWOUND_MAX_STACK;
}

void unwinder_free(struct unwinder *unwinder)
{
	reference_free(unwinder->reference);
	live_code_free(&unwinder->live_code);
	vec_free(&unwinder->pages.all);
	vec_free(&unwinder->chain);
	vec_free(&unwinder->stack_pointers);
}
