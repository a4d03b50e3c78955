#include "util/probe/place.h"

#include "util/base/text.h"
#include "util/symbols/elf_symbols.h"
#include "util/symbols/symbols.h"

#define PER_CPU_SECTION ".data..percpu"

const char place_optimized_out[] = "is optimized out";
const char place_needs_prologue[] = "has not been stored yet";
static const char computed[] = "is not stored but computed, in a way that probes cannot follow";
static const char per_cpu[] = "has a copy for each CPU, which probes cannot find";

struct expression {
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t len;
	bool from_list;
};

struct evaluation {
	struct probed_binary *probed;
	const struct probe_site *site;
	struct value_place place;
	bool assumes_frame; /* it holds only once the prologue has run */
};

static const char *spell_module_data(struct probed_binary *probed, u64 address, const char **fetch)
{
	GElf_Off offset;
	GElf_Shdr header;
	GElf_Word section;
	const char *name = dwfl_module_addrinfo(probed->relocated, address, &offset,
						&(GElf_Sym){ 0 }, &section, NULL, NULL);
	Elf_Scn *per_cpu_data = image_section(probed->image, PER_CPU_SECTION, &header);

	if (!name || !*name)
		return "has no symbol";
	if (per_cpu_data && elf_ndxscn(per_cpu_data) == section)
		return per_cpu;
	if (probed_binary_other_owner(probed, name))
		return "shares its name with another symbol, which the kernel might read instead";
	*fetch = arena_printf(&probed->arena, offset ? "@%s+%llu" : "@%s", name, (u64)offset);
	return NULL;
}

static bool is_per_cpu(struct probed_binary *probed, u64 address)
{
	GElf_Shdr header;

	return image_section(probed->image, PER_CPU_SECTION, &header) &&
	       address - header.sh_addr < header.sh_size;
}

static const char *spell_linked(struct probed_binary *probed, const struct probe_site *site,
				u64 address, const char **fetch)
{
	u64 site_offset;

	if (probed->module)
		return spell_module_data(probed, address, fetch);
	if (probed->user) {
		/* The kernel counts from where the file would start, going by the probed code. */
		if (!binary_offset(probed->binary, site->address, &site_offset))
			return computed;
		*fetch = arena_printf(&probed->arena, "@+%#llx",
				      address - site->address + site_offset);
		return NULL;
	}
	if (is_per_cpu(probed, address))
		return per_cpu;
	*fetch = arena_printf(&probed->arena, "@" KERNEL_ANCHOR "%+lld", address - probed->anchor);
	return probed->anchor ? NULL : computed;
}

const char *place_spell(struct probed_binary *probed, const struct probe_site *site,
			const struct value_place *place, const char **fetch)
{
	struct arena *arena = &probed->arena;

	if (!place->in_memory && (place->kind != PLACE_PLAIN || (place->base && place->offset)))
		return computed;
	if (place->kind == PLACE_LINKED)
		return spell_linked(probed, site, place->offset, fetch);
	if (place->kind == PLACE_SYMBOL)
		*fetch = arena_printf(arena, place->offset ? "@%s%+lld" : "@%s", place->base,
				      place->offset);
	else if (!place->base)
		*fetch = arena_printf(arena, place->in_memory ? "@%#llx" : "\\%lld", place->offset);
	else
		*fetch = place->in_memory
				 ? arena_printf(arena, "%+lld(%s)", place->offset, place->base)
				 : place->base;
	return NULL;
}

const char *place_follow(struct probed_binary *probed, const struct probe_site *site,
			 struct value_place *place)
{
	const char *pointer = NULL;
	const char *why = place->in_memory ? place_spell(probed, site, place, &pointer) : NULL;

	if (pointer)
		*place = (struct value_place){ pointer, .fixed = place->fixed };
	place->in_memory = true;
	return place->shift ? computed : why;
}

const char *place_in_register(struct probed_binary *probed, u64 number, struct value_place *place)
{
	if (number >= probed->arch->register_count || number == probed->arch->pc)
		return "is in a floating-point or vector register, which probes cannot read";
	*place = (struct value_place){ arena_printf(&probed->arena, "%%%s",
						    probed->arch->registers[number].name) };
	return NULL;
}

/*
 * Statements that need no instruction give a variable several places at one address, all but
 * the last for an empty range. A parameter's first is what was passed.
 */
static bool expression_at(Dwarf_Die *die, unsigned name, const struct probe_site *site,
			  struct expression *found)
{
	struct expression each = { 0 };
	Dwarf_Addr base, start, end;

	found->len = 0;
	if (!dwarf_attr(die, name, &each.attribute))
		return false;
	for (ptrdiff_t at = 0; (at = dwarf_getlocations(&each.attribute, at, &base, &start, &end,
							&each.ops, &each.len)) > 0;) {
		if (site->address != start && (site->address < start || site->address >= end))
			continue;
		each.from_list = start || end != (Dwarf_Addr)-1;
		*found = each;
		if (site->at_entry || start != end)
			break;
	}
	return found->len;
}

static const char *evaluate(struct evaluation *state, struct expression *expression);

static const char *canonical_frame_address(struct evaluation *state)
{
	struct probed_binary *probed = state->probed;
	AUTO_FREE Dwarf_Frame *frame = NULL;
	struct expression cfa = { .from_list = true };

	if ((dwarf_cfi_addrframe(probed->eh_frame, state->site->address, &frame) &&
	     dwarf_cfi_addrframe(dwarf_getcfi(probed->dwarf), state->site->address, &frame)) ||
	    dwarf_frame_cfa(frame, &cfa.ops, &cfa.len) || !cfa.len)
		return "is in a stack frame that has no call frame information";
	return evaluate(state, &cfa);
}

static const char *frame_slot(struct evaluation *state, s64 offset, bool from_list)
{
	struct expression base;

	if (!expression_at(state->site->scopes, DW_AT_frame_base, state->site, &base))
		return place_optimized_out;

	bool from_cfa = base.ops->atom == DW_OP_call_frame_cfa;
	const char *why = from_cfa ? canonical_frame_address(state) : evaluate(state, &base);

	/* Above the CFA is what the caller stored. */
	state->assumes_frame = from_cfa ? !from_list && offset < 0 : !base.from_list;
	state->place.in_memory = false;
	state->place.offset += (u64)offset;
	return why;
}

static bool constant_of(struct expression *expression, Dwarf_Op *op, u64 *value)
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

/* The operation that starts an expression. All but a register's name leave an address. */
static const char *evaluate_first(struct evaluation *state, struct expression *expression,
				  bool *is_value)
{
	Dwarf_Op *op = expression->ops;
	struct value_place *place = &state->place;
	Dwarf_Attribute indexed;
	Dwarf_Addr address = op->number;
	u64 constant;

	*is_value = (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31) || op->atom == DW_OP_regx;
	if (*is_value)
		return place_in_register(
			state->probed,
			op->atom == DW_OP_regx ? op->number : (u64)op->atom - DW_OP_reg0, place);
	if ((op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) || op->atom == DW_OP_bregx) {
		bool extended = op->atom == DW_OP_bregx;
		const char *why = place_in_register(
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
		return NULL;
	}
	if (op->atom == DW_OP_addr ||
	    ((op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index) &&
	     expression->attribute.cu &&
	     !dwarf_getlocation_attr(&expression->attribute, op, &indexed) &&
	     !dwarf_formaddr(&indexed, &address))) {
		*place = (struct value_place){ .offset = address, .kind = PLACE_LINKED };
		return address || !state->probed->user ? NULL : place_optimized_out;
	}
	return place_optimized_out; /* such as a value that some register had on entry */
}

/* A probe can add constants and follow pointers, and no more. */
static const char *evaluate(struct evaluation *state, struct expression *expression)
{
	struct value_place *place = &state->place;
	bool is_value;
	const char *why = evaluate_first(state, expression, &is_value);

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
				return NULL;
			why = op->atom == DW_OP_deref
				      ? place_follow(state->probed, state->site, place)
				      : computed;
			place->in_memory = false;
		} else if (op->atom == DW_OP_stack_value) {
			is_value = true;
		} else if (op->atom == DW_OP_form_tls_address ||
			   op->atom == DW_OP_GNU_push_tls_address) {
			why = "is thread-local, which probes cannot read";
		} else if (op->atom != DW_OP_GNU_uninit) {
			why = computed;
		}
	}
	place->in_memory = !is_value;
	return why;
}

/* Narrows a variable that was split up to the piece that holds the bytes wanted. */
static const char *choose_piece(struct expression *expression, u64 *offset, u64 size)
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
				return place_optimized_out;
			return *offset + size <= op->number ? NULL
							    : "is split between several places";
		}
		*offset -= op->number;
		first = i + 1;
	}
	return first ? place_optimized_out : NULL;
}

static const char *place_of_constant(Dwarf_Attribute *attribute, struct value_place *place)
{
	unsigned form = dwarf_whatform(attribute);
	Dwarf_Sword with_sign;
	Dwarf_Word value;

	if ((form == DW_FORM_sdata || form == DW_FORM_implicit_const) &&
	    !dwarf_formsdata(attribute, &with_sign))
		value = with_sign;
	else if (dwarf_formudata(attribute, &value))
		return computed;
	*place = (struct value_place){ .offset = value };
	return NULL;
}

/* The kernel finds an external name by itself; a program's is in its symbol table. */
static const char *place_of_external(struct probed_binary *probed, Dwarf_Die *variable,
				     struct value_place *place)
{
	const char *name = die_string(variable, DW_AT_linkage_name) ?: dwarf_diename(variable);
	u64 address = 0;
	bool known = name && elf_symbol_value(probed->image, name, &address);

	if (probed->user) {
		*place = (struct value_place){ NULL, address, true, PLACE_LINKED };
		return address ? NULL : "belongs to another library";
	}
	if (!known)
		return place_optimized_out;
	*place = (struct value_place){ name, 0, true, PLACE_SYMBOL };
	return !probed->module && is_per_cpu(probed, address) ? per_cpu : NULL;
}

static const char *place_from_expression(struct probed_binary *probed,
					 const struct probe_site *site,
					 struct expression *expression, u64 *offset, u64 size,
					 struct value_place *place)
{
	struct evaluation state = { probed, site };
	const char *why = choose_piece(expression, offset, size) ?: evaluate(&state, expression);

	*place = state.place;
	place->fixed = place->in_memory && place->base && !expression->from_list;
	if (!why && state.assumes_frame && site_is_first_instruction(site))
		return place_needs_prologue;
	return why;
}

const char *place_of_variable(struct probed_binary *probed, const struct probe_site *site,
			      Dwarf_Die *variable, u64 offset, u64 size, struct value_place *place)
{
	bool external = dwarf_hasattr_integrate(variable, DW_AT_external);
	bool by_name = external && !probed->user && !probed->module;
	struct expression expression;
	Dwarf_Attribute constant;
	const char *why = place_optimized_out;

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
		return computed;
	else
		place->shift = offset * 8;
	return NULL;
}
