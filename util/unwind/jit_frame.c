/*
 * The rule for a frame of JIT code. Reading the code is slow, and needs a running process, so the
 * frame pointer is used wherever the stack or the runtime's habits show that to be right.
 */
#include "util/unwind/walk.h"

static const struct rule frame_record = { RULE_FRAME_RECORD };

/* Whether nearly all its calls have a frame record. V8's do, and the JVM's on request. */
static bool keeps_records(const struct jit_habits *habits)
{
	enum {
		FEWEST = 100,
		FEWEST_FOR_EACH_WITHOUT = 16
	};

	return habits->calls_with_record >
	       FEWEST + FEWEST_FOR_EACH_WITHOUT * habits->calls_without.len;
}

/*
 * Chooses between the frame pointer and the rule that the code gives, for a call in JIT code.
 * What it sees shows the runtime's habits.
 */
static bool call_has_record(const struct stack_walk *walk, const struct rule *rule,
			    struct jit_habits *habits)
{
	const struct arch *arch = walk->snapshot.arch;
	const u64 *values = walk->registers.values;
	s32 record_at = rule_frame_record(arch, rule);

	if (record_at &&
	    values[rule->cfa_register] + rule->cfa_offset + record_at == values[arch->fp]) {
		habits->calls_with_record++;
		return true;
	}
	/* The JVM adds to a frame for an interpreted callee, so the stack pointer may be too low.
	 */
	if (record_at && walk->by_frame_pointer)
		return !habits->has_false_records;
	habits->has_false_records |= record_at && !habits->calls_with_record;
	map_entry(&habits->calls_without, values[arch->pc])->value = true;
	return false;
}

/* The JVM's adapters and interpreter hold a return address in a register while they make room. */
static bool has_code_in_registers(const struct stack_walk *walk)
{
	const struct arch *arch = walk->snapshot.arch;

	for (u8 number = 0; number < arch->register_count; number++)
		if (number != arch->pc && !arch->has_link_register &&
		    process_find(walk->snapshot.process, walk->registers.values[number]))
			return true;
	return false;
}

static const struct rule *read_jit_rule(const struct stack_walk *walk, const struct binary *binary)
{
	if (!binary->set->live)
		return NULL;
	return live_code_rule(walk->live_code, &walk->snapshot,
			      walk->registers.values[walk->snapshot.arch->pc], walk->exact,
			      keeps_records(&binary->cfi->habits));
}

/* Even code that keeps frame records has none in a leaf, a prologue or an epilogue. */
static const struct rule *rule_for_interrupted(const struct stack_walk *walk,
					       const struct binary *binary)
{
	static const struct rule unknown = { RULE_UNKNOWN };

	if (!walk_owns_record(walk))
		return read_jit_rule(walk, binary) ?: &unknown;

	const struct rule *rule = has_code_in_registers(walk) ? read_jit_rule(walk, binary) : NULL;

	if (rule && rule->return_address != walk->snapshot.arch->return_address)
		return rule;
	return &frame_record;
}

static const struct rule *rule_for_call(const struct stack_walk *walk, struct binary *binary,
					u64 offset)
{
	struct jit_habits *habits = &binary->cfi->habits;

	if (!keeps_records(habits) && !walk_owns_record(walk)) {
		const struct rule *rule = read_jit_rule(walk, binary);

		if (rule && !call_has_record(walk, rule, habits))
			return rule;
	}
	rules_replace(binary, offset, &frame_record);
	return &frame_record;
}

const struct rule *jit_frame_rule(const struct stack_walk *walk)
{
	u64 pc = walk->registers.values[walk->snapshot.arch->pc];
	const struct mapping *mapping =
		process_find(walk->snapshot.process, walk->exact ? pc : pc - 1);

	if (walk->exact)
		return rule_for_interrupted(walk, mapping->binary);
	return rule_for_call(walk, mapping->binary, mapping_offset(mapping, pc - 1));
}
