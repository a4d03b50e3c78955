#include "util/probe/place.h"

#include "util/binary/address.h"
#include "util/symbols/elf_symbols.h"

#define PER_CPU_SECTION ".data..percpu"

/* One DWARF location, or the part of it for one piece of a variable. */
struct location_expression {
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t len;
	bool from_list; /* it is given for some addresses, not for a whole scope */
};

/* The place that an expression has led to so far. */
struct place_builder {
	struct probed_binary *probed;
	const struct probe_site *site;
	struct value_place place;
	bool assumes_frame; /* it holds only once the prologue has run */
};

static enum obstacle spell_module_data(struct probed_binary *probed, u64 address,
				       const char **fetch)
{
	GElf_Off offset;
	GElf_Shdr header;
	GElf_Word section;
	const char *other_module;
	const char *name = dwfl_module_addrinfo(probed->relocated, address, &offset,
						&(GElf_Sym){ 0 }, &section, NULL, NULL);
	Elf_Scn *per_cpu_data = image_section(probed->image, PER_CPU_SECTION, &header);

	if (!name || !*name)
		return OBSTACLE_NO_SYMBOL;
	if (per_cpu_data && elf_ndxscn(per_cpu_data) == section)
		return OBSTACLE_PER_CPU;
	if (probed_binary_find_elsewhere(probed, name, &other_module))
		return OBSTACLE_AMBIGUOUS_SYMBOL;
	*fetch = arena_printf(&probed->arena, offset ? "@%s+%llu" : "@%s", name, (u64)offset);
	return OBSTACLE_NONE;
}

static bool is_per_cpu(struct probed_binary *probed, u64 address)
{
	GElf_Shdr header;

	return image_section(probed->image, PER_CPU_SECTION, &header) &&
	       address - header.sh_addr < header.sh_size;
}

static enum obstacle spell_linked(struct probed_binary *probed, const struct probe_site *site,
				  u64 address, const char **fetch)
{
	u64 site_offset;

	if (probed->module)
		return spell_module_data(probed, address, fetch);
	if (probed->user) {
		/* The kernel counts from where the file would start, going by the probed code. */
		if (!binary_offset(probed->binary, site->address, &site_offset))
			return OBSTACLE_COMPUTED;
		*fetch = arena_printf(&probed->arena, "@+%#llx",
				      address - site->address + site_offset);
		return OBSTACLE_NONE;
	}
	if (is_per_cpu(probed, address))
		return OBSTACLE_PER_CPU;
	if (!probed->anchor)
		return OBSTACLE_COMPUTED;
	*fetch = arena_printf(&probed->arena, "@" KERNEL_ANCHOR "%+lld", address - probed->anchor);
	return OBSTACLE_NONE;
}

enum obstacle place_spell(struct probed_binary *probed, const struct probe_site *site,
			  const struct value_place *place, const char **fetch)
{
	struct arena *arena = &probed->arena;
	bool is_sum = place->kind != PLACE_PLAIN || (place->base && place->offset);

	/* The kernel adds only to find an address to read. */
	if (is_sum && !place->in_memory)
		return OBSTACLE_COMPUTED;
	if (place->kind == PLACE_LINKED)
		return spell_linked(probed, site, place->offset, fetch);
	if (place->kind == PLACE_SYMBOL)
		*fetch = arena_printf(arena, place->offset ? "@%s%+lld" : "@%s", place->base,
				      place->offset);
	else if (!place->base)
		*fetch = arena_printf(arena, place->in_memory ? "@%#llx" : "\\%lld", place->offset);
	else if (place->in_memory)
		*fetch = arena_printf(arena, "%+lld(%s)", place->offset, place->base);
	else
		*fetch = place->base;
	return OBSTACLE_NONE;
}

enum obstacle place_follow(struct probed_binary *probed, const struct probe_site *site,
			   struct value_place *place)
{
	if (place->shift)
		return OBSTACLE_COMPUTED;
	if (place->in_memory) {
		const char *pointer = NULL;
		enum obstacle why = place_spell(probed, site, place, &pointer);

		if (why)
			return why;
		*place = (struct value_place){ pointer, .fixed = place->fixed };
	}
	place->in_memory = true;
	return OBSTACLE_NONE;
}

enum obstacle place_in_register(struct probed_binary *probed, u64 number, struct value_place *place)
{
	if (number >= probed->arch->register_count || number == probed->arch->pc)
		return OBSTACLE_FLOAT_REGISTER;
	*place = (struct value_place){ arena_printf(&probed->arena, "%%%s",
						    probed->arch->registers[number].name) };
	return OBSTACLE_NONE;
}

/*
 * Statements that need no instruction give a variable several places at one address, all but
 * the last for an empty range. A parameter's first is what was passed.
 */
static bool expression_at(Dwarf_Die *die, unsigned name, const struct probe_site *site,
			  struct location_expression *found)
{
	struct location_expression each = { 0 };
	Dwarf_Addr base, start, end;

	found->len = 0;
	if (!dwarf_attr(die, name, &each.attribute))
		return false;
	for (ptrdiff_t at = 0;;) {
		at = dwarf_getlocations(&each.attribute, at, &base, &start, &end, &each.ops,
					&each.len);
		if (at <= 0)
			break;

		bool holds =
			site->address == start || (site->address > start && site->address < end);

		if (!holds)
			continue;
		each.from_list = start || end != (Dwarf_Addr)-1;
		*found = each;
		if (site->at_entry || start != end)
			break;
	}
	return found->len;
}

static enum obstacle evaluate(struct place_builder *state, struct location_expression *expression);

/* The CFA: where the stack pointer was before the call. */
static enum obstacle canonical_frame_address(struct place_builder *state)
{
	struct probed_binary *probed = state->probed;
	u64 address = state->site->address;
	AUTO_FREE Dwarf_Frame *frame = NULL;
	struct location_expression cfa = { .from_list = true };

	if (dwarf_cfi_addrframe(probed->eh_frame, address, &frame) &&
	    dwarf_cfi_addrframe(dwarf_getcfi(probed->dwarf), address, &frame))
		return OBSTACLE_NO_CFI;
	if (dwarf_frame_cfa(frame, &cfa.ops, &cfa.len) || !cfa.len)
		return OBSTACLE_NO_CFI;
	return evaluate(state, &cfa);
}

static enum obstacle frame_slot(struct place_builder *state, s64 offset, bool from_list)
{
	struct location_expression base;

	if (!expression_at(state->site->scopes, DW_AT_frame_base, state->site, &base))
		return OBSTACLE_OPTIMIZED_OUT;

	bool from_cfa = base.ops->atom == DW_OP_call_frame_cfa;
	enum obstacle why = from_cfa ? canonical_frame_address(state) : evaluate(state, &base);

	/* Above the CFA is what the caller stored. */
	state->assumes_frame = from_cfa ? !from_list && offset < 0 : !base.from_list;
	state->place.in_memory = false;
	state->place.offset += (u64)offset;
	return why;
}

static bool constant_of(struct location_expression *expression, Dwarf_Op *op, u64 *value)
{
	Dwarf_Block block;

	*value = op->number;
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		*value = op->atom - DW_OP_lit0;
		return true;
	}
	if (op->atom == DW_OP_implicit_value && op->number <= sizeof(*value) &&
	    expression->attribute.cu &&
	    !dwarf_getlocation_implicit_value(&expression->attribute, op, &block)) {
		*value = 0;
		memcpy(value, block.data, MIN(block.length, sizeof(*value)));
		return true;
	}
	return op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts;
}

static bool address_of(struct location_expression *expression, Dwarf_Op *op, Dwarf_Addr *address)
{
	Dwarf_Attribute indexed;

	if (op->atom == DW_OP_addr) {
		*address = op->number;
		return true;
	}
	if (op->atom != DW_OP_addrx && op->atom != DW_OP_GNU_addr_index)
		return false;
	return expression->attribute.cu &&
	       !dwarf_getlocation_attr(&expression->attribute, op, &indexed) &&
	       !dwarf_formaddr(&indexed, address);
}

/* The operation that starts an expression. It gives the value's address, unless `is_value`. */
static enum obstacle evaluate_first(struct place_builder *state,
				    struct location_expression *expression, bool *is_value)
{
	Dwarf_Op *op = expression->ops;
	struct value_place *place = &state->place;
	Dwarf_Addr address;
	u64 constant;

	*is_value = (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31) || op->atom == DW_OP_regx;
	if (*is_value)
		return place_in_register(
			state->probed,
			op->atom == DW_OP_regx ? op->number : (u64)op->atom - DW_OP_reg0, place);
	if ((op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) || op->atom == DW_OP_bregx) {
		bool extended = op->atom == DW_OP_bregx;
		enum obstacle why = place_in_register(
			state->probed, extended ? op->number : (u64)op->atom - DW_OP_breg0, place);

		place->offset = extended ? op->number2 : op->number;
		state->assumes_frame = !expression->from_list;
		return why;
	}
	if (op->atom == DW_OP_fbreg && dwarf_whatattr(&expression->attribute) == DW_AT_location)
		return frame_slot(state, op->number, expression->from_list);
	if (constant_of(expression, op, &constant)) {
		*place = (struct value_place){ .offset = constant };
		*is_value = op->atom == DW_OP_implicit_value;
		return OBSTACLE_NONE;
	}
	if (address_of(expression, op, &address)) {
		*place = (struct value_place){ .offset = address, .kind = PLACE_LINKED };
		/* A program has 0 for what the linker discarded. */
		return state->probed->user && !address ? OBSTACLE_OPTIMIZED_OUT : OBSTACLE_NONE;
	}
	return OBSTACLE_OPTIMIZED_OUT; /* such as a value that some register had on entry */
}

/* A probe can add constants and follow pointers, and no more. */
static enum obstacle evaluate(struct place_builder *state, struct location_expression *expression)
{
	struct value_place *place = &state->place;
	bool is_value;
	enum obstacle why = evaluate_first(state, expression, &is_value);

	for (size_t i = 1; !why && i < expression->len; i++) {
		Dwarf_Op *op = &expression->ops[i];
		u8 next = i + 1 < expression->len ? op[1].atom : 0;
		u64 constant;

		if (op->atom == DW_OP_plus_uconst) {
			place->offset += op->number;
		} else if ((next == DW_OP_plus || next == DW_OP_minus) &&
			   constant_of(expression, op, &constant)) {
			place->offset += next == DW_OP_plus ? constant : -constant;
			i++;
		} else if (op->atom == DW_OP_deref || op->atom == DW_OP_deref_size) {
			place->in_memory = true;
			/* The value is in memory, whatever its size: do not fetch a whole word. */
			if (next == DW_OP_stack_value)
				return OBSTACLE_NONE;
			why = op->atom == DW_OP_deref
				      ? place_follow(state->probed, state->site, place)
				      : OBSTACLE_COMPUTED;
			place->in_memory = false;
		} else if (op->atom == DW_OP_stack_value) {
			is_value = true;
		} else if (op->atom == DW_OP_form_tls_address ||
			   op->atom == DW_OP_GNU_push_tls_address) {
			why = OBSTACLE_THREAD_LOCAL;
		} else if (op->atom != DW_OP_GNU_uninit) {
			why = OBSTACLE_COMPUTED;
		}
	}
	place->in_memory = !is_value;
	return why;
}

/* Narrows a variable that was split up to the piece that holds the bytes wanted. */
static enum obstacle choose_piece(struct location_expression *expression, u64 *offset, u64 size)
{
	size_t first = 0;

	for (size_t i = 0; i < expression->len; i++) {
		const Dwarf_Op *op = &expression->ops[i];

		if (op->atom != DW_OP_piece)
			continue;
		if (*offset < op->number) {
			expression->ops += first;
			expression->len = i - first;
			if (!expression->len)
				return OBSTACLE_OPTIMIZED_OUT;
			return *offset + size <= op->number ? OBSTACLE_NONE : OBSTACLE_SPLIT;
		}
		*offset -= op->number;
		first = i + 1;
	}
	return first ? OBSTACLE_OPTIMIZED_OUT : OBSTACLE_NONE;
}

static enum obstacle place_of_constant(Dwarf_Attribute *attribute, struct value_place *place)
{
	unsigned form = dwarf_whatform(attribute);
	Dwarf_Sword with_sign;
	Dwarf_Word value;

	if ((form == DW_FORM_sdata || form == DW_FORM_implicit_const) &&
	    !dwarf_formsdata(attribute, &with_sign))
		value = with_sign;
	else if (dwarf_formudata(attribute, &value))
		return OBSTACLE_COMPUTED;
	*place = (struct value_place){ .offset = value };
	return OBSTACLE_NONE;
}

/* The kernel finds an external name by itself; a program's is in its symbol table. */
static enum obstacle place_of_external(struct probed_binary *probed, Dwarf_Die *variable,
				       struct value_place *place)
{
	const char *name = die_string(variable, DW_AT_linkage_name) ?: dwarf_diename(variable);
	u64 address = 0;
	bool known = name && elf_symbol_value(probed->image, name, &address);

	if (probed->user) {
		*place = (struct value_place){ .offset = address,
					       .in_memory = true,
					       .kind = PLACE_LINKED };
		return address ? OBSTACLE_NONE : OBSTACLE_OTHER_LIBRARY;
	}
	if (!known)
		return OBSTACLE_OPTIMIZED_OUT;
	*place = (struct value_place){ .base = name, .in_memory = true, .kind = PLACE_SYMBOL };
	return !probed->module && is_per_cpu(probed, address) ? OBSTACLE_PER_CPU : OBSTACLE_NONE;
}

static enum obstacle place_from_expression(struct probed_binary *probed,
					   const struct probe_site *site,
					   struct location_expression *expression, u64 *offset,
					   u64 size, struct value_place *place)
{
	struct place_builder state = { probed, site };
	enum obstacle why = choose_piece(expression, offset, size);

	if (!why)
		why = evaluate(&state, expression);
	*place = state.place;
	place->fixed = place->in_memory && place->base && !expression->from_list;
	if (!why && state.assumes_frame && site_is_first_instruction(site))
		return OBSTACLE_NEEDS_PROLOGUE;
	return why;
}

enum obstacle place_of_variable(struct probed_binary *probed, const struct probe_site *site,
				Dwarf_Die *variable, u64 offset, u64 size,
				struct value_place *place)
{
	bool external = dwarf_hasattr_integrate(variable, DW_AT_external);
	bool by_name = external && !probed->user && !probed->module;
	struct location_expression expression;
	Dwarf_Attribute constant;
	enum obstacle why = OBSTACLE_OPTIMIZED_OUT;

	if (!by_name && expression_at(variable, DW_AT_location, site, &expression))
		why = place_from_expression(probed, site, &expression, &offset, size, place);
	else if (dwarf_attr_integrate(variable, DW_AT_const_value, &constant))
		why = place_of_constant(&constant, place);
	else if (external)
		why = place_of_external(probed, variable, place);
	if (why)
		return why;
	if (place->in_memory)
		place->offset += offset;
	else if (offset >= sizeof(u64))
		return OBSTACLE_COMPUTED;
	else
		place->shift = offset * 8;
	return OBSTACLE_NONE;
}
