/* The stack machine for DWARF expressions, with only the operations that CFI is seen to use. */
#include "util/unwind/state.h"

#include <dwarf.h>

enum {
	MAX_DEPTH = 16
};

struct expression_state {
	const struct snapshot *snapshot;
	const struct registers *registers;
	u64 cfa;
	u64 stack[MAX_DEPTH];
	size_t depth;
	bool is_value;
};

static enum step_result push(struct expression_state *state, u64 value)
{
	if (state->depth == MAX_DEPTH)
		return UNSUPPORTED;
	state->stack[state->depth++] = state->snapshot->arch->word_size == 4 ? (u32)value : value;
	return STEPPED;
}

static enum step_result push_register(struct expression_state *state, u64 number, u64 offset)
{
	if (number >= ARCH_MAX_REGISTERS || !register_is_known(state->registers, number))
		return STOPPED;
	return push(state, state->registers->values[number] + offset);
}

static enum step_result apply_binary(struct expression_state *state, u8 atom, u64 a, u64 b)
{
	switch (atom) {
	case DW_OP_plus:
		return push(state, a + b);
	case DW_OP_minus:
		return push(state, a - b);
	case DW_OP_mul:
		return push(state, a * b);
	case DW_OP_and:
		return push(state, a & b);
	case DW_OP_or:
		return push(state, a | b);
	case DW_OP_shl:
		return push(state, b < 64 ? a << b : 0);
	case DW_OP_ge:
		return push(state, (s64)a >= (s64)b);
	default:
		return UNSUPPORTED;
	}
}

static enum step_result apply(struct expression_state *state, const Dwarf_Op *operation)
{
	u8 atom = operation->atom;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		return push(state, atom - DW_OP_lit0);
	if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		return push(state, operation->number);
	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		return push_register(state, atom - DW_OP_breg0, operation->number);
	if (atom == DW_OP_bregx)
		return push_register(state, operation->number, operation->number2);
	if (atom == DW_OP_call_frame_cfa)
		return push(state, state->cfa);
	if (atom == DW_OP_regx) {
		state->is_value = true;
		return push_register(state, operation->number, 0);
	}
	if (!state->depth)
		return UNSUPPORTED;

	u64 top = state->stack[--state->depth];

	switch (atom) {
	case DW_OP_drop:
		return STEPPED;
	case DW_OP_plus_uconst:
		return push(state, top + operation->number);
	case DW_OP_deref:
		return snapshot_read(state->snapshot, top, &top) ? push(state, top) : STOPPED;
	case DW_OP_stack_value:
		state->is_value = true;
		return push(state, top);
	default:
		return state->depth ? apply_binary(state, atom, state->stack[--state->depth], top)
				    : UNSUPPORTED;
	}
}

enum step_result expression_evaluate(const struct rule_expression *expression,
				     const struct snapshot *snapshot,
				     const struct registers *registers, u64 cfa, u64 *result,
				     bool *is_value)
{
	struct expression_state state = { snapshot, registers, cfa };

	for (size_t i = 0; i < expression->len; i++) {
		enum step_result step = apply(&state, &expression->operations[i]);

		if (step != STEPPED)
			return step;
	}
	if (!state.depth)
		return UNSUPPORTED;
	*result = state.stack[state.depth - 1];
	*is_value = state.is_value;
	return STEPPED;
}
