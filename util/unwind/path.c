#include "util/unwind/path.h"

static const struct symbolic_value unknown = { VALUE_UNKNOWN };

void path_start(struct path *path, const struct arch *arch, u64 address)
{
	*path = (struct path){ arch, address };
	for (u8 number = 0; number < arch->register_count; number++)
		path->registers[number] = value_sum(number, 0);
}

static struct symbolic_value add(struct symbolic_value value, s32 offset)
{
	s64 sum = (s64)value.offset + offset;

	if (!offset)
		return value;
	if (value.kind != VALUE_SUM || llabs(sum) > LARGEST_FRAME)
		return unknown;
	return value_sum(value.base, (s32)sum);
}

/* Gives `store_count` if there is none. */
static size_t find_store(const struct path *path, struct symbolic_value address)
{
	size_t i = 0;

	while (i < path->store_count && !values_are_equal(path->stores[i].address, address))
		i++;
	return i;
}

void path_store(struct path *path, struct symbolic_value address, struct symbolic_value value)
{
	size_t i = find_store(path, address);

	if (address.kind != VALUE_SUM || i == ARRAY_SIZE(path->stores))
		return;
	path->stores[i] = (struct stored_word){ address, value };
	path->store_count = MAX(path->store_count, i + 1);
}

struct symbolic_value path_load(const struct path *path, struct symbolic_value address)
{
	size_t i = find_store(path, address);

	if (i < path->store_count)
		return path->stores[i].value;
	if (address.kind != VALUE_SUM)
		return unknown;
	return (struct symbolic_value){ VALUE_LOADED, address.base, address.offset };
}

static void apply_move(struct path *path, const struct register_move *move)
{
	struct symbolic_value sum = add(path->registers[move->base], move->offset);

	if (move->kind == MOVE_ADD)
		path->registers[move->number] = sum;
	else if (move->kind == MOVE_LOAD)
		path->registers[move->number] = path_load(path, sum);
	else
		path_store(path, sum,
			   move->number == NO_REGISTER ? unknown : path->registers[move->number]);
}

static void forget(struct path *path, u64 registers)
{
	for (; registers; registers &= registers - 1)
		path->registers[__builtin_ctzll(registers)] = unknown;
}

void path_cross_call(struct path *path)
{
	const struct arch *arch = path->arch;

	forget(path, (BIT(arch->register_count) - 1) & ~arch->callee_saved & ~BIT(arch->sp));
}

void path_apply(struct path *path, const struct stack_effect *effect)
{
	for (size_t i = 0; i < effect->move_count; i++)
		apply_move(path, &effect->moves[i]);
	forget(path, effect->overwritten);
	if (effect->flow == FLOW_CALL)
		path_cross_call(path);
	path->address += effect->size;
}
