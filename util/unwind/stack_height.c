#include "util/unwind/stack_height.h"

#include "util/base/map.h"
#include "util/unwind/effects.h"

enum {
	LONGEST_FUNCTION = 1 << 16
};

struct survey {
	const struct arch *arch;
	struct code function;
	struct stack_heights *heights;
	struct map reached; /* by address: one past an index into the layouts */
	VEC(struct path) pending;
	struct path at_dispatch; /* at a jump through a table */
	bool has_dispatch, contradicted;
};

static struct code code_from(struct code code, u64 address)
{
	u64 into = MIN(address - code.address, code.size);

	return (struct code){ code.bytes + into, code.size - into, address };
}

/* The stack pointer at the entry is where paths start, so all places are relative to it. */
static bool is_on_stack(const struct path *path, struct symbolic_value address)
{
	return address.kind == VALUE_SUM && address.base == path->arch->sp;
}

static bool has_frame_record(const struct path *path)
{
	u8 fp = path->arch->fp;

	for (size_t i = 0; i < path->store_count; i++)
		if (values_are_equal(path->stores[i].address, path->registers[fp]))
			return values_are_equal(path->stores[i].value, value_sum(fp, 0));
	return false;
}

/* Notes where the callers' registers are kept and have not been popped, as offsets from entry. */
static void find_saved(const struct path *path, struct frame_layout *layout)
{
	const struct arch *arch = path->arch;
	struct symbolic_value sp = path->registers[arch->sp];
	u64 wanted = arch->callee_saved | BIT(arch->return_address);

	for (size_t i = 0; i < path->store_count; i++) {
		const struct stored_word *store = &path->stores[i];
		struct symbolic_value value = store->value;
		bool was_popped = is_on_stack(path, sp) && store->address.offset < sp.offset;

		if (value.kind == VALUE_SUM && !value.offset &&
		    wanted & ~layout->saved & BIT(value.base) &&
		    is_on_stack(path, store->address) && !was_popped)
			frame_layout_save(layout, value.base, store->address.offset);
	}
}

/* The register that holds the return address; NO_REGISTER if none does. */
static u8 find_return_register(const struct path *path)
{
	const struct arch *arch = path->arch;

	for (u8 number = 0; number < arch->register_count; number++)
		if (number != arch->pc &&
		    values_are_equal(path->registers[number], value_sum(arch->return_address, 0)))
			return number;
	return NO_REGISTER;
}

static struct frame_layout layout_of(const struct path *path)
{
	const struct arch *arch = path->arch;
	u8 base = has_frame_record(path) ? arch->fp : arch->sp;
	struct frame_layout layout = { .cfa_register = base };
	s32 cfa = 0;

	find_saved(path, &layout);

	bool has_return_slot = layout.saved & BIT(arch->return_address);

	layout.return_address = has_return_slot ? arch->return_address : find_return_register(path);
	if (!is_on_stack(path, path->registers[base]) || layout.return_address == NO_REGISTER)
		return (struct frame_layout){ .cfa_register = NO_REGISTER };
	/* V8 moves the return address to add arguments, so on x86 the CFA goes with it. */
	if (!arch->has_link_register)
		cfa = has_return_slot ? layout.saved_at[arch->return_address] + arch->word_size
				      : path->registers[base].offset;
	layout.cfa_offset = cfa - path->registers[base].offset;
	if (is_on_stack(path, path->registers[arch->sp]))
		layout.height = cfa - path->registers[arch->sp].offset;
	for (u64 left = layout.saved; left; left &= left - 1)
		layout.saved_at[__builtin_ctzll(left)] -= cfa;
	return layout;
}

/* Notes the layout before an instruction. False if another path has been there. */
static bool reach(struct survey *survey, const struct path *path, u8 size)
{
	struct stack_heights *heights = survey->heights;
	struct map_entry *entry = map_entry(&survey->reached, path->address);
	struct frame_layout layout = layout_of(path);

	if (entry->value) {
		const struct frame_layout *earlier = &heights->layouts.items[entry->value - 1];

		survey->contradicted |= earlier->cfa_register != layout.cfa_register ||
					earlier->cfa_offset != layout.cfa_offset;
		heights->varies |= earlier->height != layout.height;
		return false;
	}
	if (!heights->layouts.len || memcmp(&vec_last(&heights->layouts), &layout, sizeof(layout)))
		vec_push(&heights->layouts, layout);
	entry->value = heights->layouts.len;
	if (layout.cfa_register != NO_REGISTER)
		ranges_add(&heights->instructions, path->address, path->address + size,
			   heights->layouts.len - 1);
	return true;
}

static void check_return(struct survey *survey, const struct path *path)
{
	const struct arch *arch = survey->arch;

	if (!is_on_stack(path, path->registers[arch->sp]))
		return;
	if (values_are_equal(path->registers[arch->pc], value_sum(arch->return_address, 0)))
		survey->heights->returns = true;
	else
		survey->contradicted = true;
}

/* An indirect jump that leaves no frame behind may be a tail call, so any other is preferred. */
static void note_dispatch(struct survey *survey, const struct path *path)
{
	u8 sp = survey->arch->sp;
	bool is_frameless = values_are_equal(path->registers[sp], value_sum(sp, 0));

	survey->heights->jumps_away |= is_frameless;
	if (!survey->has_dispatch || !is_frameless)
		survey->at_dispatch = *path;
	survey->has_dispatch = true;
}

static bool decode(const struct survey *survey, u64 address, struct stack_effect *effect)
{
	return effect_of(survey->arch, code_from(survey->function, address), effect);
}

static void follow(struct survey *survey, struct path path)
{
	struct stack_effect effect = { .falls_through = true };

	while (effect.falls_through && decode(survey, path.address, &effect) &&
	       reach(survey, &path, effect.size)) {
		path_apply(&path, &effect);
		if (effect.flow == FLOW_RETURN) {
			check_return(survey, &path);
		} else if (effect.target) {
			vec_push(&survey->pending, path);
			vec_last(&survey->pending).address = effect.target;
		} else if (effect.flow == FLOW_JUMP) {
			note_dispatch(survey, &path);
		}
	}
}

static void follow_all(struct survey *survey, const struct path *first)
{
	follow(survey, *first);
	while (survey->pending.len && !survey->contradicted)
		follow(survey, survey->pending.items[--survey->pending.len]);
}

/* What no branch names can only be a case of the table. A wrong idea shows as a contradiction. */
static void follow_cases(struct survey *survey)
{
	struct stack_effect effect;

	for (u64 at = survey->function.address;
	     !survey->contradicted && decode(survey, at, &effect); at += effect.size) {
		if (effect.is_padding || map_get(&survey->reached, at))
			continue;
		survey->at_dispatch.address = at;
		follow_all(survey, &survey->at_dispatch);
	}
}

struct stack_heights *stack_heights_survey(const struct arch *arch, struct code function)
{
	struct stack_heights *heights = xcalloc(1, sizeof(*heights));
	struct survey survey = { arch, function, heights };
	struct path entry;

	survey.function.size = MIN(function.size, LONGEST_FUNCTION);
	path_start(&entry, arch, function.address);
	if (!arch->has_link_register)
		path_store(&entry, value_sum(arch->sp, 0), value_sum(arch->return_address, 0));
	follow_all(&survey, &entry);
	if (survey.has_dispatch)
		follow_cases(&survey);
	if (survey.contradicted)
		heights->instructions.len = 0;
	ranges_index(&heights->instructions);
	map_free(&survey.reached);
	vec_free(&survey.pending);
	return heights;
}

const struct frame_layout *stack_heights_at(const struct stack_heights *heights, u64 address)
{
	const struct range *instruction = ranges_find(&heights->instructions, address);

	return instruction ? &heights->layouts.items[instruction->item] : NULL;
}

void stack_heights_free(struct stack_heights *heights)
{
	vec_free(&heights->layouts);
	vec_free(&heights->instructions);
	free(heights);
}

static bool grows_stack(const struct arch *arch, const struct stack_effect *effect)
{
	for (size_t i = 0; i < effect->move_count; i++)
		if (effect->moves[i].kind == MOVE_ADD && effect->moves[i].number == arch->sp)
			return effect->moves[i].offset < 0;
	return false;
}

/*
 * A function may start wherever the code before does not run on into it. After a call, that shows
 * as the start of a prologue. A branch to such a place makes it part of the function before.
 */
struct code guess_function(const struct arch *arch, struct code around, u64 address)
{
	AUTO(map_free) struct map targets = { 0 };
	AUTO_VEC u64_vec starts = { 0 };
	struct stack_effect effect, previous = { .falls_through = true };
	u64 start = 0, end = around.address + around.size;

	for (u64 at = around.address; at < end; at += effect.size) {
		if (!effect_of(arch, code_from(around, at), &effect))
			effect = (struct stack_effect){ .size = 1, .is_padding = true };
		if (effect.is_padding)
			continue;
		if (!previous.falls_through ||
		    (previous.flow == FLOW_CALL && grows_stack(arch, &effect)))
			vec_push(&starts, at);
		if (effect.target)
			map_entry(&targets, effect.target)->value = true;
		previous = effect;
	}
	vec_foreach(candidate, &starts) {
		if (map_get(&targets, *candidate))
			continue;
		if (*candidate <= address)
			start = *candidate;
		else
			end = MIN(end, *candidate);
	}
	around.size = end - around.address;
	return code_from(around, start ?: end);
}
