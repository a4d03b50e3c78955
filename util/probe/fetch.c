#include "util/probe/fetch.h"

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/probe/globals.h"
#include "util/probe/scopes.h"
#include "util/probe/units.h"
#include "util/probe/variables.h"

enum {
	MAX_ARRAY = 64, /* the kernel's limit */
	MEMBERS_SHOWN = 40
};

/* An expression, as far as it has been read. */
struct value {
	struct probed_binary *probed;
	const struct probe_site *site;
	const struct probe_argument *argument;
	Dwarf_Die type;
	unsigned dimensions_used; /* of an array of arrays */

	/* Members of one variable may be in different places, so finding it waits until it must. */
	struct probe_variable *unplaced;
	struct value_place place;
	u64 offset; /* from either */
	u64 bit_offset, bit_size;
	const char *why;
};

static u64 size_of(const struct value *value, Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) ? value->probed->arch->word_size : size;
}

static void settle(struct value *value, u64 size)
{
	u64 offset = EXCHANGE(value->offset, 0);

	if (value->unplaced)
		value->why = variable_locate(value->probed, value->site, TAKE(value->unplaced),
					     offset, size, &value->place);
	else
		value->place.offset += offset;
}

static struct error *wrong_type(struct value *value, const char *complaint)
{
	return error_new("in '%s', %s %s", value->argument->expression,
			 type_name(&value->type, &value->probed->arena), complaint);
}

static void follow_pointer(struct value *value)
{
	if (value->unplaced || value->offset)
		settle(value, value->probed->arch->word_size);
	value->why = value->why ?: place_follow(value->probed, value->site, &value->place);
}

static bool is_reference(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_reference_type ||
	       dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

/* Takes on the type of a variable, member, array or pointer. */
static struct error *take_type(struct value *value, Dwarf_Die *owner)
{
	Dwarf_Die type;

	if (!die_type(owner, &type))
		return error_new("in '%s', void has no value to read", value->argument->expression);
	if (is_reference(&type)) {
		follow_pointer(value);
		die_type(&type, &type);
	}
	if (dwarf_hasattr(&type, DW_AT_declaration) && dwarf_diename(&type))
		units_find_definition(value->probed, dwarf_tag(&type), dwarf_diename(&type), &type);
	value->type = type;
	value->dimensions_used = 0;
	return NULL;
}

/* False for a virtual base, whose place only the running program knows. */
static bool member_offset(Dwarf_Die *member, u64 *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t len;

	*offset = 0;
	if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
		return !dwarf_hasattr(member, DW_AT_declaration);
	if (dwarf_getlocation(&attribute, &ops, &len) || len != 1)
		return false;
	*offset = ops->number;
	return true;
}

/* Looks into unnamed members and, after its own, base classes. Notes the names passed. */
static bool find_member(Dwarf_Die *type, const char *name, unsigned depth, Dwarf_Die *found,
			u64 *offset, name_vec *passed)
{
	static const int tags[] = { DW_TAG_member, DW_TAG_inheritance };

	for (size_t i = 0; i < ARRAY_SIZE(tags) && depth < DIE_MAX_DEPTH; i++) {
		die_foreach_child(member, type) {
			Dwarf_Die inner;
			u64 own;

			if (dwarf_tag(&member) != tags[i] || !member_offset(&member, &own))
				continue;
			*found = member;
			if (dwarf_diename(&member))
				vec_push(passed, dwarf_diename(&member));
			if (dwarf_diename(&member) ? die_is_named(&member, name)
						   : die_type(&member, &inner) &&
							     find_member(&inner, name, depth + 1,
									 found, offset, passed)) {
				*offset += own;
				return true;
			}
		}
	}
	return false;
}

static struct error *explain_no_member(struct value *value, const char *name, name_vec *members)
{
	struct arena *arena = &value->probed->arena;
	struct error *err = wrong_type(value, arena_printf(arena, "has no member '%s'", name));
	const char *nearest = text_nearest(name, members->items, members->len);
	AUTO_VEC struct buffer list = { 0 };

	if (nearest)
		return error_hint(err, "Did you mean '%s'?", text_intern_safe(arena, nearest));
	for (size_t i = 0; i < MIN(members->len, MEMBERS_SHOWN); i++)
		buffer_printf(&list, "%s%s", i ? ", " : "",
			      text_intern_safe(arena, members->items[i]));
	if (!members->len)
		return error_hint(err, "The debug information does not define it.");
	return error_hint(err, "It has %s%s", buffer_text(&list),
			  members->len > MEMBERS_SHOWN ? ", ..." : ".");
}

static void take_bit_field(struct value *value, Dwarf_Die *member)
{
	u64 size = size_of(value, &value->type), bits = die_number(member, DW_AT_bit_size, 0);
	u64 position = die_number(member, DW_AT_data_bit_offset, 0);

	/* The older attribute counts down from the top of the storage unit. */
	if (dwarf_hasattr(member, DW_AT_bit_offset))
		position = die_number(member, DW_AT_byte_size, size) * 8 -
			   die_number(member, DW_AT_bit_offset, 0) - bits;

	/* In a packed structure, a field may straddle two units of its type. */
	u64 unit = size && position % (size * 8) + bits <= size * 8 ? size : 1;

	value->offset += position / (unit * 8) * unit;
	value->bit_offset = position % (unit * 8);
	value->bit_size = bits;
}

/* As in a debugger, "." and "->" both do for a structure or a pointer to one. */
static struct error *step_to_member(struct value *value, const char *name)
{
	AUTO_VEC name_vec members = { 0 };
	Dwarf_Die member;
	u64 offset = 0;

	if (dwarf_tag(&value->type) == DW_TAG_pointer_type) {
		follow_pointer(value);
		TRY(take_type(value, &value->type));
	}
	if (!type_is_aggregate(&value->type))
		return wrong_type(value, "has no members");
	if (!find_member(&value->type, name, 0, &member, &offset, &members))
		return explain_no_member(value, name, &members);
	value->offset += offset;
	TRY(take_type(value, &member));
	if (dwarf_hasattr(&member, DW_AT_bit_size))
		take_bit_field(value, &member);
	return NULL;
}

/* What is left of an array once some dimensions have been indexed. */
struct shape {
	Dwarf_Die element;
	u64 count;  /* 0 if unknown */
	u64 stride; /* 0 if unknown */
	unsigned dimensions;
};

static struct shape shape_of(struct value *value)
{
	struct shape shape = { 0 };
	unsigned seen = 0;

	if (die_type(&value->type, &shape.element))
		shape.stride = size_of(value, &shape.element);
	die_foreach_child(range, &value->type) {
		u64 count = die_number(&range, DW_AT_count,
				       die_number(&range, DW_AT_upper_bound, -1) + 1);

		if (seen++ < value->dimensions_used)
			continue;
		if (shape.dimensions++)
			shape.stride *= count;
		else
			shape.count = count;
	}
	return shape;
}

static struct error *step_to_element(struct value *value, s64 index)
{
	if (dwarf_tag(&value->type) == DW_TAG_pointer_type) {
		follow_pointer(value);
		TRY(take_type(value, &value->type));
		value->offset += index * size_of(value, &value->type);
		return NULL;
	}
	if (dwarf_tag(&value->type) != DW_TAG_array_type)
		return wrong_type(value, "is neither an array nor a pointer");

	struct shape shape = shape_of(value);

	if (!shape.stride)
		return wrong_type(value, "has a size that only the running program knows");
	/* An array of one often stands for one of any length. */
	if (shape.count > 1 && (u64)index >= shape.count)
		return wrong_type(value, arena_printf(&value->probed->arena, "has %llu elements",
						      shape.count));
	value->offset += index * shape.stride;
	value->dimensions_used++;
	return shape.dimensions > 1 ? NULL : take_type(value, &value->type);
}

static bool is_signed(Dwarf_Die *type)
{
	Dwarf_Die base = *type;

	if (dwarf_tag(type) == DW_TAG_enumeration_type)
		die_type(type, &base);

	u64 encoding = die_number(&base, DW_AT_encoding, 0);

	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

/* NULL unless it is a number or a pointer of a size that the kernel fetches. */
static const char *scalar_type(struct value *value, Dwarf_Die *type, char letter)
{
	u64 size = size_of(value, type);

	if (type_is_aggregate(type) || dwarf_tag(type) == DW_TAG_array_type || !size ||
	    size > sizeof(u64) || size & (size - 1))
		return NULL;
	return arena_printf(&value->probed->arena, "%c%llu",
			    letter
				    ?: is_signed(type) ? 's'
						       : 'x',
			    size * 8);
}

static struct error *natural_type(struct value *value, char letter, const char **type)
{
	*type = scalar_type(value, &value->type, letter);
	if (dwarf_tag(&value->type) == DW_TAG_array_type) {
		struct shape shape = shape_of(value);
		const char *element = shape.dimensions == 1 && shape.stride
					      ? scalar_type(value, &shape.element, letter)
					      : NULL;

		if (element && !letter && die_is_named(&shape.element, "char"))
			*type = "string";
		else if (element && shape.count && shape.count <= MAX_ARRAY)
			*type = arena_printf(&value->probed->arena, "%s[%llu]", element,
					     shape.count);
	}
	if (*type)
		return NULL;
	return error_hint(wrong_type(value, "is not one number"),
			  "Name a member or an element, or give a type such as :x64.");
}

static bool is_string(const char *type)
{
	return type && (!strcmp(type, "string") || !strcmp(type, "ustring"));
}

/* Whether the value has a sign, and no cast asks for its bare bits. */
static bool wants_sign(struct value *value)
{
	const char *cast = value->argument->cast;

	return is_signed(&value->type) && (!cast || *cast == 's');
}

static void warn_of_lost_sign(const char *expression, u64 bits)
{
	struct error *err =
		error_new("'%s' is signed, but the kernel can read its %llu bit%s only as unsigned",
			  expression, bits, bits == 1 ? "" : "s");

	error_hint(err, "From a value of %llu or more, subtract %llu: -1 shows as %llu.",
		   BIT(bits - 1), BIT(bits), BIT(bits) - 1);
	log_warning_once(error_hint(err, "Write '%s:u' to ask for that.", expression));
}

/*
 * Bit fields, and members that share a register, are cut out of a larger number. The kernel's
 * type for that is always unsigned, so a signed one is read as a number of its own if it can be.
 */
static const char *bit_field_type(struct value *value, u64 size)
{
	u64 offset = value->bit_offset + value->place.shift, bits = value->bit_size ?: size * 8;
	bool is_whole_number = bits == 8 || bits == 16 || bits == 32 || bits == 64;
	bool is_addressable = value->place.in_memory ? offset % 8 == 0 : offset == 0;
	u64 container = size * 8;

	if (wants_sign(value) && is_whole_number && is_addressable) {
		value->place.offset += offset / 8;
		return arena_printf(&value->probed->arena, "s%llu", bits);
	}
	if (wants_sign(value) && bits && bits < 64 && !value->why)
		warn_of_lost_sign(value->argument->expression, bits);
	while (container && container < offset + bits)
		container *= 2;
	return arena_printf(&value->probed->arena, "b%llu@%llu/%llu", bits, offset, container);
}

static struct error *finish(struct value *value, struct fetch *fetch)
{
	const char *cast = value->argument->cast;
	int tag = dwarf_tag(&value->type);
	u64 size = size_of(value, &value->type);

	fetch->type = cast;
	if (!cast || !cast[1])
		TRY(natural_type(value, cast ? *cast : 0, &fetch->type));
	else if (strchr("usx", *cast) && !strchr(cast, '[') &&
		 strtoul(cast + 1, NULL, 10) >
			 size * 8) /* what lies beyond the variable is not its sign */
		fetch->type = scalar_type(value, &value->type,
					  *cast == 's' && !is_signed(&value->type) ? 'u' : *cast)
				      ?: cast;
	if (is_string(fetch->type) && tag != DW_TAG_pointer_type && tag != DW_TAG_array_type)
		return wrong_type(value, "is neither a pointer nor an array, so not a string");

	bool sequence = is_string(fetch->type) || strchr(fetch->type, '[');

	if (sequence && tag == DW_TAG_pointer_type)
		follow_pointer(value);
	settle(value, type_is_aggregate(&value->type) ? 1 : size);
	if (!value->why && sequence && !value->place.in_memory)
		value->why = "is not in memory";
	if (value->bit_size || value->place.shift)
		fetch->type = bit_field_type(value, size);
	fetch->why =
		value->why ?: place_spell(value->probed, value->site, &value->place, &fetch->text);
	if (fetch->why)
		fetch->text = NULL;
	return NULL;
}

/* Without DWARF's help, a cast is all there is to go by. */
static void fetch_untyped(struct probed_binary *probed, const struct probe_argument *argument,
			  struct fetch *fetch)
{
	struct arena *arena = &probed->arena;
	const char *text = argument->expression, *cast = argument->cast;
	bool pointer = is_string(cast) && (*text == '%' || argument->kind == ARGUMENT_RETVAL);

	fetch->text = pointer ? arena_printf(arena, "+0(%s)", text) : text;
	fetch->type = cast && !cast[1] ? arena_printf(arena, "%s64", cast) : cast;
}

static bool returns_float(struct probed_binary *probed, const struct probe_site *site,
			  Dwarf_Die *type)
{
	struct probe_site described = *site;

	if (probed->dwarf)
		scopes_find_function(probed, &described);
	return described.depth && die_type(site_function(&described), type) &&
	       die_number(type, DW_AT_encoding, 0) == DW_ATE_float;
}

struct error *fetch_build(struct probed_binary *probed, const struct probe_site *site,
			  const struct probe_argument *argument, struct fetch *fetch)
{
	struct value value = { probed, site, argument };
	struct probe_variable variable;

	*fetch = (struct fetch){ 0 };
	if (argument->kind == ARGUMENT_RETVAL && returns_float(probed, site, &value.type))
		return wrong_type(
			&value,
			"is returned in a floating-point register, which probes cannot read");
	if (argument->kind != ARGUMENT_VARIABLE && !argument->step_count) {
		fetch_untyped(probed, argument, fetch);
		return NULL;
	}
	if (argument->kind == ARGUMENT_RETVAL && site->depth) {
		value.place.base = "$retval";
		TRY(take_type(&value, site_function(site)));
		if (type_is_aggregate(&value.type) && !value.place.in_memory)
			return wrong_type(&value,
					  "is returned by value, which probes cannot follow");
	} else {
		variable = (struct probe_variable){ .name = argument->variable, .global = true };
		if (!variable_find_local(site, variable.name, &variable))
			TRY(globals_find(probed, site, variable.name, &variable.die));
		if (!variable.die.addr)
			return NULL;
		value.unplaced = &variable;
		TRY(take_type(&value, &variable.die));
	}
	for (const struct probe_step *step = argument->steps;
	     step < argument->steps + argument->step_count; step++)
		TRY(step->member ? step_to_member(&value, step->member)
				 : step_to_element(&value, step->index));
	return finish(&value, fetch);
}
