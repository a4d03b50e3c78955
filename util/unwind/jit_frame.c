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
			      keeps_records(&binary->rules->habits));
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

/* Whether the frame pointer leads to where the rule saves the caller's. */
static bool record_is_in_place(const struct stack_walk *walk, const struct rule *rule)
{
	const struct arch *arch = walk->snapshot.arch;
	const u64 *values = walk->registers.values;
	s32 record_at = rule_frame_record(arch, rule);

	return record_at &&
	       values[rule->cfa_register] + rule->cfa_offset + record_at == values[arch->fp];
}

/* For a call whose rule, read from the code, does not agree with the frame pointer. */
static const struct rule *settle_disagreement(const struct stack_walk *walk,
					      const struct rule *rule, struct jit_habits *habits)
{
	bool saves_fp = rule_frame_record(walk->snapshot.arch, rule);
	u64 pc = walk->registers.values[walk->snapshot.arch->pc];

	/* The JVM enlarges a frame for an interpreted callee, so the rule may be the wrong one. */
	if (saves_fp && walk->by_frame_pointer)
		return habits->false_records > habits->calls_with_record ? rule : &frame_record;
	habits->false_records += saves_fp;
	map_entry(&habits->calls_without, pc)->value = true;
	return rule;
}

/* Once a call has been shown to have a record, that becomes its rule for good. */
static const struct rule *rule_for_call(const struct stack_walk *walk, struct binary *binary,
					u64 offset)
{
	struct jit_habits *habits = &binary->rules->habits;

	if (!keeps_records(habits) && !walk_owns_record(walk)) {
		const struct rule *rule = read_jit_rule(walk, binary);

		if (!rule)
			return &frame_record; /* nearly every call in JIT code has one */
		if (!record_is_in_place(walk, rule))
			return settle_disagreement(walk, rule, habits);
		habits->calls_with_record++;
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
