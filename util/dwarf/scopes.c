#include "util/dwarf/scopes.h"

void scope_index_free(struct scope_index *index)
{
	map_foreach(entry, &index->units) {
		struct compiled_unit *unit = entry->pointer;

		vec_foreach(function, &unit->functions) {
			vec_free(&function->calls);
			vec_free(&function->call_ranges);
		}
		vec_free(&unit->functions);
		vec_free(&unit->function_ranges);
		free(unit);
	}
	vec_free(&index->unit_offsets);
	vec_free(&index->unit_ranges);
	map_free(&index->units);
}

/* Linkers point what they discarded at 0, 1, -1 or -2. */
static bool is_linked(u64 start)
{
	return start > 1 && start < -2ULL;
}

/* False if the entry has no code. */
static bool add_ranges(range_vec *ranges, Dwarf_Die *die, u32 item)
{
	size_t before = ranges->len;
	struct die_range range = { 0 };

	while (die_next_range(die, &range))
		if (is_linked(range.start))
			ranges_add(ranges, range.start, range.end, item);
	return ranges->len > before;
}

static void index_from_aranges(struct scope_index *index)
{
	Dwarf_Aranges *aranges;
	size_t count;

	if (dwarf_getaranges(index->dwarf, &aranges, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off offset;

		if (dwarf_getarangeinfo(dwarf_onearange(aranges, i), &start, &size, &offset) ||
		    !is_linked(start))
			continue;
		ranges_add(&index->unit_ranges, start, start + size, index->unit_offsets.len);
		vec_push(&index->unit_offsets, offset);
	}
	ranges_index(&index->unit_ranges);
}

/* Slower, but clang writes no .debug_aranges. */
static void index_from_units(struct scope_index *index)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	index->unit_ranges.len = index->unit_offsets.len = 0;
	while (!dwarf_get_units(index->dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (die.addr && add_ranges(&index->unit_ranges, &die, index->unit_offsets.len))
			vec_push(&index->unit_offsets, dwarf_dieoffset(&die));
	ranges_index(&index->unit_ranges);
	index->has_all_units = true;
}

struct compiled_unit *scopes_unit_at(struct scope_index *index, u64 address)
{
	if (!index->unit_ranges.len && !index->has_all_units)
		index_from_aranges(index);

	const struct range *range = ranges_find(&index->unit_ranges, address);

	if (!range && !index->has_all_units) {
		index_from_units(index);
		range = ranges_find(&index->unit_ranges, address);
	}
	if (!range)
		return NULL;

	u64 offset = index->unit_offsets.items[range->item];
	struct map_entry *entry = map_entry(&index->units, offset);
	struct compiled_unit *unit = entry->pointer;

	if (!unit) {
		unit = entry->pointer = xcalloc(1, sizeof(*unit));
		dwarf_offdie(index->dwarf, offset, &unit->die);
	}
	return unit->die.addr ? unit : NULL;
}

/* A skeleton is what stays in the binary of a unit that was split off into a .dwo file. */
static bool is_skeleton(Dwarf_Die *unit)
{
	u8 type = 0;

	dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
	return type == DW_UT_skeleton;
}

Dwarf_Die unit_contents(Dwarf_Die *unit)
{
	Dwarf_Die split = { 0 };

	if (is_skeleton(unit))
		dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	return split.addr ? split : *unit;
}

/* Few functions are defined inside types or other functions, so only a second search enters. */
static void index_more_functions(struct compiled_unit *unit)
{
	bool thorough = unit->indexed == FUNCTIONS_IN_NAMESPACES;
	Dwarf_Die root = unit_contents(&unit->die);
	struct die_walk walk;

	for (Dwarf_Die *die = die_walk_first(&walk, &root); die; die = die_walk_next(&walk)) {
		int tag = dwarf_tag(die);

		if (tag == DW_TAG_subprogram && !die_is_declaration(die) &&
		    add_ranges(&unit->function_ranges, die, unit->functions.len))
			vec_push(&unit->functions, (struct compiled_function){ *die });
		if (tag == DW_TAG_subprogram || tag_is_block(tag) || tag_may_have_methods(tag))
			walk.enter = thorough;
		else
			walk.enter = tag_is_namespace(tag);
	}
	ranges_index(&unit->function_ranges);
	unit->lacks_split_unit = is_skeleton(&root);
	unit->indexed = thorough ? FUNCTIONS_ALL : FUNCTIONS_IN_NAMESPACES;
}

struct compiled_function *scopes_function_at(struct compiled_unit *unit, u64 address)
{
	const struct range *range = ranges_find(&unit->function_ranges, address);

	while (!range && unit->indexed != FUNCTIONS_ALL) {
		index_more_functions(unit);
		range = ranges_find(&unit->function_ranges, address);
	}
	return range ? &unit->functions.items[range->item] : NULL;
}

/* A call is added after those around it, so ranges_find() gives the innermost. */
static void index_calls(struct compiled_function *function)
{
	u32 call_at_depth[DIE_MAX_DEPTH]; /* the innermost so far, counted as `caller` is */
	struct die_walk walk;

	call_at_depth[0] = 0;
	for (Dwarf_Die *die = die_walk_first(&walk, &function->die); die;
	     die = die_walk_next(&walk)) {
		u32 call = call_at_depth[walk.depth - 1];
		int tag = dwarf_tag(die);

		if (tag == DW_TAG_inlined_subroutine) {
			add_ranges(&function->call_ranges, die, function->calls.len);
			vec_push(&function->calls, (struct inlined_call){ *die, call });
			call = function->calls.len;
		}
		call_at_depth[walk.depth] = call;
		walk.enter = tag == DW_TAG_inlined_subroutine || tag_is_block(tag);
	}
	ranges_index(&function->call_ranges);
	function->indexed = true;
}

struct inlined_call *scopes_call_at(struct compiled_function *function, u64 address)
{
	if (!function->indexed)
		index_calls(function);

	const struct range *range = ranges_find(&function->call_ranges, address);

	return range ? &function->calls.items[range->item] : NULL;
}

struct inlined_call *scopes_caller(struct compiled_function *function,
				   const struct inlined_call *call)
{
	return call->caller ? &function->calls.items[call->caller - 1] : NULL;
}

/* GCC gives a block an empty range where its statements have been moved ahead of its code. */
static bool has_empty_range(Dwarf_Die *block, u64 address)
{
	struct die_range range = { 0 };

	while (die_next_range(block, &range))
		if (range.start == address && range.end == address)
			return true;
	return false;
}

bool scopes_child_at(Dwarf_Die *scope, u64 address, bool calls, Dwarf_Die *child)
{
	bool found = false;

	die_foreach_child(die, scope) {
		bool is_block = tag_is_block(dwarf_tag(&die));
		bool is_call = dwarf_tag(&die) == DW_TAG_inlined_subroutine;

		if ((is_block || (is_call && calls)) && dwarf_haspc(&die, address) > 0) {
			*child = die;
			return true;
		}
		if (is_block && !calls && has_empty_range(&die, address)) {
			*child = die;
			found = true;
		}
	}
	return found;
}
