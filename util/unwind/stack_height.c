#include "util/unwind/stack_height.h"

enum {
	LONGEST_FUNCTION = 1 << 16,
	DEEPEST = 1 << 20
};

struct survey {
	const struct arch *arch;
	struct code function;
	struct stack_heights *heights;
	struct map reached; /* by address: one past an index into `distinct` */
	u64_vec pending;
	u32 at_dispatch; /* the same, for a jump through a table */
	bool contradicted;
};

static void reach(struct survey *survey, u64 address, u32 height)
{
	const struct stack_height *distinct = survey->heights->distinct.items;

	if (address - survey->function.address >= survey->function.size)
		return;

	struct map_entry *entry = map_entry(&survey->reached, address);

	if (!entry->value) {
		entry->value = height;
		vec_push(&survey->pending, address);
	}
	survey->contradicted |= distinct[entry->value - 1].bytes != distinct[height - 1].bytes;
}

static u32 after_growth(struct survey *survey, u32 before, const struct stack_effect *effect)
{
	struct stack_height height = survey->heights->distinct.items[before - 1];
	s64 bytes = height.bytes + MIN(effect->growth, DEEPEST + 1);

	survey->contradicted |= bytes < 0 || bytes > DEEPEST;
	height.bytes = (s32)bytes;
	for (u8 number = 0; number < survey->arch->register_count; number++) {
		if (height.saved_at[number] > height.bytes)
			height.saved_at[number] = 0;
		if (effect->pushed & survey->arch->callee_saved & BIT(number) &&
		    !height.saved_at[number])
			height.saved_at[number] = height.bytes;
	}
	vec_push(&survey->heights->distinct, height);
	return survey->heights->distinct.len;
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
	struct stack_heights *heights = survey->heights;
	struct stack_effect effect;

	while (survey->pending.len && !survey->contradicted) {
		u64 address = survey->pending.items[--survey->pending.len];
		u32 height = map_get(&survey->reached, address);

		if (!decode(survey, address, &effect))
			continue;
		ranges_add(&heights->instructions, address, address + effect.size, height - 1);
		heights->makes_frame |= effect.makes_frame;
		if (effect.makes_frame || effect.unknown)
			continue;
		if (effect.growth)
			height = after_growth(survey, height, &effect);
		if (effect.flow == FLOW_RETURN) {
			heights->returns = true;
			survey->contradicted |= heights->distinct.items[height - 1].bytes;
		} else if (effect.flow == FLOW_JUMP && !effect.target) {
			survey->at_dispatch = height;
		}
		reach(survey, effect.target, height);
		if (effect.falls_through)
			reach(survey, address + effect.size, height);
	}
}

struct stack_heights *stack_heights_survey(const struct arch *arch, struct code function)
{
	struct stack_heights *heights = xcalloc(1, sizeof(*heights));
	struct survey survey = { arch, function, heights };
	struct stack_effect effect;

	survey.function.size = MIN(function.size, LONGEST_FUNCTION);
	vec_extend_to(&heights->distinct, 1);
	reach(&survey, function.address, 1);
	follow_pending(&survey);
	/* What no branch names can only be a case of the table. A wrong idea shows as a
	 * contradiction. */
	for (u64 at = function.address;
	     survey.at_dispatch && !heights->makes_frame && decode(&survey, at, &effect);
	     at += effect.size) {
		if (!effect.is_padding && !map_get(&survey.reached, at))
			reach(&survey, at, survey.at_dispatch);
		follow_pending(&survey);
	}
	if (survey.contradicted)
		heights->instructions.len = 0;
	ranges_index(&heights->instructions);
	map_free(&survey.reached);
	vec_free(&survey.pending);
	return heights;
}

const struct stack_height *stack_heights_at(const struct stack_heights *heights, u64 address)
{
	const struct range *instruction = ranges_find(&heights->instructions, address);

	return instruction ? &heights->distinct.items[instruction->item] : NULL;
}

void stack_heights_free(struct stack_heights *heights)
{
	vec_free(&heights->distinct);
	vec_free(&heights->instructions);
	free(heights);
}
