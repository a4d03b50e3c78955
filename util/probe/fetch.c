#include "util/probe/fetch.h"

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/probe/instances.h"
#include "util/probe/types.h"
#include "util/probe/variables.h"

enum {
	MAX_ARRAY = 64, /* the kernel's limit */
	MEMBERS_SHOWN = 40
};

/* The value that an argument names, as far as its steps have been followed. */
struct fetch_value {
	struct probed_binary *probed;
	const struct probe_site *site;
	const struct probe_argument *argument;
	Dwarf_Die type;
	unsigned dimensions_used; /* of an array of arrays */

	/* Members of one variable may be in different places, so finding it waits until it must. */
	struct probe_variable *unplaced;
	struct value_place place;
	u64 offset; /* into the variable if it is unplaced, else from `place` */
	u64 bit_offset, bit_size;
	enum obstacle why; /* the steps go on in spite of one, to check their types */
};

static u64 size_of(const struct fetch_value *value, Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) ? value->probed->arch->word_size : size;
}

/* Makes `place` that of the `size` bytes which the steps have led to. */
static void find_place(struct fetch_value *value, u64 size)
{
	if (value->unplaced)
		value->why = variable_locate(value->probed, value->site, value->unplaced,
					     value->offset, size, &value->place);
	else
		value->place.offset += value->offset;
	value->unplaced = NULL;
	value->offset = 0;
}

static struct error *wrong_type(struct fetch_value *value, const char *complaint)
{
	return error_new("in '%s', %s %s", value->argument->expression,
			 type_name(&value->type, &value->probed->arena), complaint);
}

static void follow_pointer(struct fetch_value *value)
{
	find_place(value, value->probed->arch->word_size);
	if (!value->why)
		value->why = place_follow(value->probed, value->site, &value->place);
}

static bool is_reference(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_reference_type ||
	       dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

/* Takes on the type of a variable, member, array or pointer. */
static struct error *take_type(struct fetch_value *value, Dwarf_Die *owner)
{
	Dwarf_Die type;

	if (!die_type(owner, &type))
		return error_new("in '%s', void has no value to read", value->argument->expression);
	if (is_reference(&type)) {
		follow_pointer(value);
		die_type(&type, &type);
	}
	if (die_is_declaration(&type) && dwarf_diename(&type))
		probed_binary_find_definition(value->probed, dwarf_tag(&type), dwarf_diename(&type),
					      &type);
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
		return !die_is_declaration(member);
	if (dwarf_getlocation(&attribute, &ops, &len) || len != 1)
		return false;
	*offset = ops->number;
	return true;
}

/* Searches a type's members, those of unnamed ones too, and then its bases. Lists all `passed`. */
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

			const char *own_name = dwarf_diename(&member);
			bool matches;

			*found = member;
			if (own_name) {
				vec_push(passed, own_name);
				matches = !strcmp(own_name, name);
			} else {
				matches =
					die_type(&member, &inner) &&
					find_member(&inner, name, depth + 1, found, offset, passed);
			}
			if (matches) {
				*offset += own;
				return true;
			}
		}
	}
	return false;
}

static struct error *explain_no_member(struct fetch_value *value, const char *name,
				       name_vec *members)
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

static void take_bit_field(struct fetch_value *value, Dwarf_Die *member)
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
static struct error *step_to_member(struct fetch_value *value, const char *name)
{
	AUTO_VEC name_vec members = { 0 };
	Dwarf_Die member;
	u64 offset = 0;

	if (type_is_pointer(&value->type)) {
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
struct array_shape {
	Dwarf_Die element;
	u64 count;  /* 0 if unknown */
	u64 stride; /* 0 if unknown */
	unsigned dimensions;
};

static struct array_shape shape_of(struct fetch_value *value)
{
	struct array_shape shape = { 0 };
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

static struct error *step_to_element(struct fetch_value *value, s64 index)
{
	if (type_is_pointer(&value->type)) {
		follow_pointer(value);
		TRY(take_type(value, &value->type));
		value->offset += index * size_of(value, &value->type);
		return NULL;
	}
	if (!type_is_array(&value->type))
		return wrong_type(value, "is neither an array nor a pointer");

	struct array_shape shape = shape_of(value);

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

/*
 * The kernel's name for a number or a pointer, such as "s32"; NULL for any other type or size.
 * `letter` is 'u', 's' or 'x', or 0 to go by the type's sign.
 */
static const char *scalar_type(struct fetch_value *value, Dwarf_Die *type, char letter)
{
	u64 size = size_of(value, type);
	bool fetchable = size == 1 || size == 2 || size == 4 || size == 8;

	if (type_is_aggregate(type) || type_is_array(type) || !fetchable)
		return NULL;
	if (!letter)
		letter = type_is_signed(type) ? 's' : 'x';
	return arena_printf(&value->probed->arena, "%c%llu", letter, size * 8);
}

static struct error *natural_type(struct fetch_value *value, char letter, const char **type)
{
	*type = scalar_type(value, &value->type, letter);
	if (type_is_array(&value->type)) {
		struct array_shape shape = shape_of(value);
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
static bool wants_sign(struct fetch_value *value)
{
	const char *cast = value->argument->cast;

	return type_is_signed(&value->type) && (!cast || *cast == 's');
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
static const char *bit_field_type(struct fetch_value *value, u64 size)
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

/* "u", "s" and "x" leave the size to the value's type. */
static bool lacks_size(const char *cast)
{
	return strlen(cast) == 1;
}

/* The kernel's type for the value, given the user's cast. */
static struct error *choose_type(struct fetch_value *value, const char **type)
{
	const char *cast = value->argument->cast;

	if (!cast || lacks_size(cast))
		return natural_type(value, cast ? *cast : 0, type);

	bool is_number = strchr("usx", *cast) && !strchr(cast, '[');

	*type = cast;
	/* A cast that is too wide would read what lies beyond the value, so it is narrowed. */
	if (is_number && strtoul(cast + 1, NULL, 10) > size_of(value, &value->type) * 8) {
		bool adds_sign = *cast == 's' && !type_is_signed(&value->type);

		*type = scalar_type(value, &value->type, adds_sign ? 'u' : *cast) ?: cast;
	}
	return NULL;
}

static struct error *finish(struct fetch_value *value, struct fetch *fetch)
{
	u64 size = size_of(value, &value->type);
	bool is_pointer = type_is_pointer(&value->type);

	TRY(choose_type(value, &fetch->type));
	if (is_string(fetch->type) && !is_pointer && !type_is_array(&value->type))
		return wrong_type(value, "is neither a pointer nor an array, so not a string");

	bool sequence = is_string(fetch->type) || strchr(fetch->type, '[');

	if (sequence && is_pointer)
		follow_pointer(value);
	find_place(value, type_is_aggregate(&value->type) ? 1 : size);
	if (!value->why && sequence && !value->place.in_memory)
		value->why = OBSTACLE_NOT_IN_MEMORY;
	if (value->bit_size || value->place.shift)
		fetch->type = bit_field_type(value, size);
	if (!value->why)
		value->why = place_spell(value->probed, value->site, &value->place, &fetch->text);
	fetch->obstacle = value->why;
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
	fetch->type = cast && lacks_size(cast) ? arena_printf(arena, "%s64", cast) : cast;
}

static bool returns_float(struct probed_binary *probed, const struct probe_site *site,
			  Dwarf_Die *type)
{
	struct probe_site described = *site;

	site_add_function(probed, &described);
	return site_has_dwarf(&described) && die_type(site_function(&described), type) &&
	       type_is_float(type);
}

struct error *fetch_build(struct probed_binary *probed, const struct probe_site *site,
			  const struct probe_argument *argument, struct fetch *fetch)
{
	struct fetch_value value = { probed, site, argument };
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
	if (argument->kind == ARGUMENT_RETVAL && site_has_dwarf(site)) {
		value.place.base = "$retval";
		TRY(take_type(&value, site_function(site)));
		if (type_is_aggregate(&value.type) && !value.place.in_memory)
			return wrong_type(&value,
					  "is returned by value, which probes cannot follow");
	} else {
		variable = (struct probe_variable){ .name = argument->variable, .global = true };
		if (!variable_find_local(site, variable.name, &variable))
			TRY(variable_find_global(probed, site, variable.name, &variable.die));
		if (!variable.die.addr) {
			fetch->obstacle = OBSTACLE_NOT_IN_SCOPE;
			return NULL;
		}
		value.unplaced = &variable;
		TRY(take_type(&value, &variable.die));
	}
	for (const struct probe_step *step = argument->steps;
	     step < argument->steps + argument->step_count; step++)
		TRY(step->member ? step_to_member(&value, step->member)
				 : step_to_element(&value, step->index));
	return finish(&value, fetch);
}
