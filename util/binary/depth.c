#include "util/binary/depth.h"

enum {
	LONGEST_FUNCTION = 1 << 16,
	DEEPEST = 1 << 20
};

struct survey {
	const struct arch *arch;
	struct code function;
	struct depths *depths;
	struct map reached; /* by address: one past an index into `distinct` */
	u64_vec pending;
	u32 at_dispatch; /* the same, for a jump through a table */
	bool contradicted;
};

static void reach(struct survey *survey, u64 address, u32 depth)
{
	const struct stack_depth *distinct = survey->depths->distinct.items;

	if (address - survey->function.address >= survey->function.size)
		return;

	struct map_entry *entry = map_entry(&survey->reached, address);

	if (!entry->value) {
		entry->value = depth;
		vec_push(&survey->pending, address);
	}
	survey->contradicted |= distinct[entry->value - 1].bytes != distinct[depth - 1].bytes;
}

static u32 after_growth(struct survey *survey, u32 before, const struct stack_effect *effect)
{
	struct stack_depth depth = survey->depths->distinct.items[before - 1];
	s64 bytes = depth.bytes + MIN(effect->growth, DEEPEST + 1);

	survey->contradicted |= bytes < 0 || bytes > DEEPEST;
	depth.bytes = (s32)bytes;
	for (u8 number = 0; number < survey->arch->register_count; number++) {
		if (depth.saved_at[number] > depth.bytes)
			depth.saved_at[number] = 0;
		if (effect->pushed & survey->arch->callee_saved & BIT(number) &&
		    !depth.saved_at[number])
			depth.saved_at[number] = depth.bytes;
	}
	vec_push(&survey->depths->distinct, depth);
	return survey->depths->distinct.len;
}

static bool decode(const struct survey *survey, u64 address, struct stack_effect *effect)
{
	u64 into = address - survey->function.address;

	return into < survey->function.size &&
	       survey->arch->stack_effect((struct code){ survey->function.bytes + into,
							 survey->function.size - into, address },
					  effect);
}

static void follow_pending(struct survey *survey)
{
	struct depths *depths = survey->depths;
	struct stack_effect effect;

	while (survey->pending.len && !survey->contradicted) {
		u64 address = survey->pending.items[--survey->pending.len];
		u32 depth = map_get(&survey->reached, address);

		if (!decode(survey, address, &effect))
			continue;
		ranges_add(&depths->instructions, address, address + effect.size, depth - 1);
		depths->makes_frame |= effect.makes_frame;
		if (effect.makes_frame || effect.unknown)
			continue;
		if (effect.growth)
			depth = after_growth(survey, depth, &effect);
		if (effect.flow == FLOW_RETURN) {
			depths->returns = true;
			survey->contradicted |= depths->distinct.items[depth - 1].bytes;
		} else if (effect.flow == FLOW_JUMP && !effect.target) {
			survey->at_dispatch = depth;
		}
		reach(survey, effect.target, depth);
		if (effect.falls_through)
			reach(survey, address + effect.size, depth);
	}
}

struct depths *depths_survey(const struct arch *arch, struct code function)
{
	struct depths *depths = xcalloc(1, sizeof(*depths));
	struct survey survey = { arch, function, depths };
	struct stack_effect effect;

	survey.function.size = MIN(function.size, LONGEST_FUNCTION);
	vec_extend_to(&depths->distinct, 1);
	reach(&survey, function.address, 1);
	follow_pending(&survey);
	/* What no branch names can only be a case of the table. A wrong idea shows as a
	 * contradiction. */
	for (u64 at = function.address;
	     survey.at_dispatch && !depths->makes_frame && decode(&survey, at, &effect);
	     at += effect.size) {
		if (!effect.is_padding && !map_get(&survey.reached, at))
			reach(&survey, at, survey.at_dispatch);
		follow_pending(&survey);
	}
	if (survey.contradicted)
		depths->instructions.len = 0;
	ranges_index(&depths->instructions);
	map_free(&survey.reached);
	vec_free(&survey.pending);
	return depths;
}

const struct stack_depth *depths_at(const struct depths *depths, u64 address)
{
	const struct range *instruction = ranges_find(&depths->instructions, address);

	return instruction ? &depths->distinct.items[instruction->item] : NULL;
}

void depths_free(struct depths *depths)
{
	vec_free(&depths->distinct);
	vec_free(&depths->instructions);
	free(depths);
}
