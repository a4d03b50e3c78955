/*
 * To throw, libgcc's _Unwind_RaiseException and its kin overwrite their own saved registers and
 * return address with those of the frame that will catch. From then on, their CFI is false.
 */
#include "util/unwind/derive.h"

#include "util/binary/eh_frame.h"

static bool decode(const struct rule_site *site, u64 address, struct stack_effect *effect)
{
	return site->arch->stack_effect(image_code_at(site->image, address), effect);
}

static bool is_empty_function(const struct rule_site *site, u64 address)
{
	enum {
		MOST_INSTRUCTIONS = 3 /* a branch target, a static probe, and the return */
	};
	struct stack_effect effect = { .flow = FLOW_NEXT };

	for (int i = 0; i < MOST_INSTRUCTIONS && effect.flow == FLOW_NEXT; i++) {
		if (!decode(site, address, &effect) || effect.overwritten)
			return false;
		address += effect.size;
	}
	return effect.flow == FLOW_RETURN;
}

/*
 * They end in a call that does the overwriting, a call to an empty function that is there for
 * debuggers, and a jump to the handler. None of the callees has a name in a stripped libgcc.
 */
bool frame_is_being_overwritten(const struct rule_site *site, const struct rule *rule)
{
	if (!rule->saves_exception_register)
		return false;

	struct range function = eh_frame_function_at(site->image, site->address);
	struct stack_effect effect;
	u64 last_call = 0, overwritten_from = 0;

	for (u64 at = function.start; at < function.end && decode(site, at, &effect);
	     at += effect.size) {
		if (effect.callee && is_empty_function(site, effect.callee))
			overwritten_from = last_call;
		if (effect.flow == FLOW_CALL)
			last_call = at;
		if (overwritten_from && !effect.falls_through && !effect.target)
			return site->address > overwritten_from && site->address <= at;
	}
	return false;
}
