#include "util/unwind/walk.h"

#include "util/binary/address.h"
#include "util/binary/locate.h"
#include "util/unwind/derive.h"
#include "util/unwind/unwind.h"

enum {
	/* Each frame's place comes from the one before, so its memory is asked for early. */
	PREFETCH_DISTANCE = 768,
	LARGEST_SEARCHED_FRAME = 4096
};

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
	else if (register_is_known(registers, arch->fp) && rule_frame_record(arch, rule))
		*cfa = registers->values[arch->fp] - rule_frame_record(arch, rule);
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
	u64 known = (registers->known & preserved & ~(u64)rule->lost) | BIT(arch->sp);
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
	walk->by_frame_pointer = rule->is_derived && rule->cfa_register == arch->fp;
	return registers->values[arch->pc] ? STEPPED : REACHED_ROOT;
}

/* Reads the record that the frame pointer leads to. False if it cannot be one, or is not copied. */
static bool read_frame_record(const struct stack_walk *walk, u64 *next_fp, u64 *pc)
{
	const struct snapshot *snapshot = &walk->snapshot;
	const struct arch *arch = snapshot->arch;
	u64 fp = walk->registers.values[arch->fp];

	if (!register_is_known(&walk->registers, arch->fp) || fp % arch->word_size ||
	    fp < walk->registers.values[arch->sp] || !snapshot_read(snapshot, fp, next_fp) ||
	    !snapshot_read(snapshot, fp + arch->word_size, pc))
		return false;
	*pc &= snapshot->code_mask;
	return true;
}

static enum step_result step_by_frame_pointer(struct stack_walk *walk)
{
	struct registers *registers = &walk->registers;
	const struct arch *arch = walk->snapshot.arch;
	u64 fp = registers->values[arch->fp], next_fp, pc;

	if (!read_frame_record(walk, &next_fp, &pc))
		return STOPPED;
	registers->values[arch->fp] = next_fp;
	registers->values[arch->pc] = pc;
	registers->values[arch->sp] = fp + 2 * arch->word_size; /* or above, with a link register */
	registers->known =
		BIT(arch->fp) | BIT(arch->pc) | (arch->has_link_register ? 0 : BIT(arch->sp));
	walk->exact = false;
	walk->by_frame_pointer = true;
	return STEPPED;
}

bool may_be_return_address(const struct snapshot *snapshot, u64 pc, u64 *callee)
{
	const struct mapping *mapping = process_find(snapshot->process, pc - 1);
	u64 address;

	*callee = 0;
	if (!mapping || !binary_is_user_elf(mapping->binary))
		return mapping;

	struct binary *binary = mapping->binary;
	const struct image *image = locate(binary, NEED_CODE);
	u64 offset = mapping_offset(mapping, pc - 1);

	if (!image || !image->arch || !binary_address(binary, offset, &address))
		return true;
	if (follows_call(image, address + 1, callee)) {
		if (*callee)
			*callee += pc - (address + 1);
		return true;
	}
	return rules_find(binary, offset, false)->signal_frame;
}

/*
 * If it were an ancestor's, a return address would lie before its record, or be in the link
 * register.
 */
bool walk_owns_record(const struct stack_walk *walk)
{
	const struct snapshot *snapshot = &walk->snapshot;
	const struct arch *arch = snapshot->arch;
	const u64 *values = walk->registers.values;
	u64 next_fp, pc, word, callee;

	if (!read_frame_record(walk, &next_fp, &pc))
		return false;
	if (arch->has_link_register)
		return !walk->exact || (values[arch->return_address] & snapshot->code_mask) == pc;
	if (values[arch->fp] - values[arch->sp] > LARGEST_SEARCHED_FRAME)
		return false;
	for (u64 at = values[arch->sp]; at < values[arch->fp]; at += arch->word_size)
		if (!snapshot_read(snapshot, at, &word) ||
		    may_be_return_address(snapshot, word, &callee))
			return false;
	return true;
}

/* Whether what a rule that may be wrong has found can be the caller. */
static bool step_is_plausible(const struct stack_walk *walk)
{
	const struct arch *arch = walk->snapshot.arch;
	u64 pc = walk->registers.values[arch->pc], callee;

	/* A zero from the link register marks a root. One on x86's stack may be anything. */
	if (!pc)
		return arch->has_link_register;
	return may_be_return_address(&walk->snapshot, pc, &callee);
}

/* A chain of frame pointers ends in zero, but a zero alone may be any variable. */
static bool frame_pointers_end(const struct stack_walk *walk)
{
	u8 fp = walk->snapshot.arch->fp;

	return walk->by_frame_pointer && register_is_known(&walk->registers, fp) &&
	       !walk->registers.values[fp];
}

/* A stack from /proc comes without a frame pointer. The function's code shows where that points. */
static bool recover_frame_pointer(struct stack_walk *walk, const struct rule *rule)
{
	struct registers *registers = &walk->registers;
	const struct arch *arch = walk->snapshot.arch;

	if (register_is_known(registers, arch->fp) || rule->cfa_register != arch->fp ||
	    rule->cfa_expression || !register_is_known(registers, arch->sp))
		return false;

	u64 address = registers->values[arch->pc] - !walk->exact;
	const struct mapping *mapping = process_find(walk->snapshot.process, address);
	s32 height =
		binary_is_user_elf(mapping->binary)
			? derive_frame_height(mapping->binary, mapping_offset(mapping, address))
			: 0;

	if (!height)
		return false;
	registers->values[arch->fp] = registers->values[arch->sp] + height - rule->cfa_offset;
	registers->known |= BIT(arch->fp);
	return true;
}

/* Returns STEPPED only if the walk can go on. */
static enum step_result step(struct stack_walk *walk, const struct rule *rule, u64_vec *chain)
{
	enum step_result result = STOPPED;
	bool needs_check;

	if (rule->kind == RULE_JIT)
		rule = jit_frame_rule(walk);
	switch (rule->kind) {
	case RULE_CFA:
		needs_check = recover_frame_pointer(walk, rule) || rule->needs_check;
		result = step_by_rule(walk, rule);
		if (UNLIKELY(needs_check) && result != STOPPED && !step_is_plausible(walk))
			return STOPPED;
		break;
	case RULE_FRAME_RECORD:
		result = frame_pointers_end(walk) ? REACHED_ROOT : step_by_frame_pointer(walk);
		break;
	case RULE_NONE:
		if (frame_pointers_end(walk))
			return REACHED_ROOT;
		if (walk_owns_record(walk) && step_by_frame_pointer(walk) == STEPPED &&
		    step_is_plausible(walk))
			return STEPPED;
		return STOPPED;
	case RULE_CALLERS_RECORD:
		break;
	case RULE_ROOT:
		return REACHED_ROOT;
	default:
		return STOPPED;
	}
	return result == STOPPED ? kernel_chain_follow(walk, rule, chain) : result;
}

enum step_result walk_stack(struct stack_walk *walk, u64_vec *chain)
{
	const struct arch *arch = walk->snapshot.arch;
	enum step_result result = STEPPED;

	snapshot_prefetch(&walk->snapshot, walk->snapshot.stack_start, PREFETCH_DISTANCE);
	while (result == STEPPED && chain->len < MAX_FRAMES) {
		const struct rule *rule = snapshot_add_frame(
			&walk->snapshot, walk->registers.values[arch->pc], walk->exact, chain);

		if (rule && register_is_known(&walk->registers, arch->sp)) {
			while (walk->stack_pointers->len < chain->len - 1)
				vec_push(walk->stack_pointers, 0);
			vec_push(walk->stack_pointers, walk->registers.values[arch->sp]);
		}
		result = rule ? step(walk, rule, chain) : STOPPED;
	}
	return result == STEPPED ? STOPPED : result;
}
