#include "util/binary/depth.h"

#include "util/base/map.h"
#include "util/base/vec.h"

enum {
	LONGEST_FUNCTION = 16384,
	DEEPEST = 1 << 20
};

struct survey {
	VEC(struct stack_depth) depths;
	struct map depth_at; /* by address, one past an index into the above */
};

static void survey_free(struct survey *survey)
{
	vec_free(&survey->depths);
	map_free(&survey->depth_at);
}

/* Notes that control reaches an address at a depth. False if it also does at another. */
static bool reach(struct survey *survey, u64 address, const struct stack_depth *depth)
{
	struct map_entry *entry = map_entry(&survey->depth_at, address);

	if (!entry->value) {
		vec_push(&survey->depths, *depth);
		entry->value = survey->depths.len;
	}
	return survey->depths.items[entry->value - 1].bytes == depth->bytes;
}

static bool apply(const struct arch *arch, const struct stack_effect *effect,
		  struct stack_depth *depth)
{
	if (effect->unknown || llabs(effect->growth) > DEEPEST)
		return false;
	depth->bytes += effect->growth;
	for (u8 number = 0; number < arch->register_count; number++) {
		if (depth->saved_at[number] > depth->bytes)
			depth->saved_at[number] = 0;
		if (effect->pushed & arch->callee_saved & BIT(number) && !depth->saved_at[number])
			depth->saved_at[number] = depth->bytes;
	}
	return depth->bytes >= 0 && depth->bytes <= DEEPEST &&
	       (effect->flow != FLOW_RETURN || !depth->bytes);
}

bool stack_depth_at(const struct arch *arch, struct code function, u64 address,
		    struct stack_depth *out)
{
	AUTO(survey_free) struct survey survey = { 0 };
	bool found = false, returns = false;
	struct stack_effect effect;

	if (!arch->stack_effect || function.size > LONGEST_FUNCTION)
		return false;
	reach(&survey, function.address, &(struct stack_depth){ 0 });
	for (struct code rest = function; rest.size;
	     rest = (struct code){ rest.bytes + effect.size, rest.size - effect.size,
				   rest.address + effect.size }) {
		u64 known = map_get(&survey.depth_at, rest.address);

		if (!arch->stack_effect(rest, &effect))
			return false;
		if (!known)
			continue; /* padding, or reached in a way that does not show */

		struct stack_depth depth = survey.depths.items[known - 1];

		if (address - rest.address < effect.size) {
			*out = depth;
			found = true;
		}
		returns |= effect.flow == FLOW_RETURN;
		if (!apply(arch, &effect, &depth) ||
		    (effect.target && !reach(&survey, effect.target, &depth)) ||
		    (effect.falls_through && !reach(&survey, rest.address + effect.size, &depth)))
			return false;
	}
	return found && returns;
}
