#include "util/probe/types.h"

#include "util/base/text.h"

static const char *spell(Dwarf_Die *type, struct arena *arena, unsigned depth)
{
	static const struct {
		int tag;
		const char *before;
		const char *after; /* if set, the type is made from another, which goes between */
	} forms[] = {
		{ DW_TAG_structure_type, "struct " }, { DW_TAG_union_type, "union " },
		{ DW_TAG_enumeration_type, "enum " }, { DW_TAG_pointer_type, "", "*" },
		{ DW_TAG_reference_type, "", "&" },   { DW_TAG_rvalue_reference_type, "", "&&" },
		{ DW_TAG_array_type, "", "[]" },      { DW_TAG_subroutine_type, "", "()" },
		{ DW_TAG_const_type, "", "" },        { DW_TAG_volatile_type, "", "" },
		{ DW_TAG_restrict_type, "", "" },     { DW_TAG_atomic_type, "", "" },
	};
	const char *name = dwarf_diename(type) ?: "{...}";
	Dwarf_Die inner;

	for (size_t i = 0; i < ARRAY_SIZE(forms) && depth < DIE_MAX_DEPTH; i++) {
		if (forms[i].tag != dwarf_tag(type))
			continue;
		if (forms[i].after)
			name = die_follow(type, DW_AT_type, &inner)
				       ? spell(&inner, arena, depth + 1)
				       : "void";
		return arena_printf(arena, "%s%s%s", forms[i].before, name, forms[i].after ?: "");
	}
	return name;
}

const char *type_name(Dwarf_Die *type, struct arena *arena)
{
	return text_intern_safe(arena, spell(type, arena, 0));
}

const char *type_name_of(Dwarf_Die *variable, struct arena *arena)
{
	Dwarf_Die type;

	return die_follow(variable, DW_AT_type, &type) ? type_name(&type, arena) : "void";
}

bool type_is_signed(Dwarf_Die *type)
{
	Dwarf_Die base = *type;

	if (dwarf_tag(type) == DW_TAG_enumeration_type)
		die_type(type, &base);

	u64 encoding = die_number(&base, DW_AT_encoding, 0);

	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}
