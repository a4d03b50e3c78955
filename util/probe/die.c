#include "util/probe/die.h"

#include "util/base/text.h"

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){ 0 }));
}

u64 die_number(Dwarf_Die *die, unsigned attribute, u64 fallback)
{
	Dwarf_Attribute found;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &value) ? fallback
										     : value;
}

bool die_is_named(Dwarf_Die *die, const char *name)
{
	const char *own = dwarf_diename(die);

	return own && !strcmp(own, name);
}

/* dwarf_decl_file() refuses file 0, which clang uses. */
const char *die_file(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &index) ||
	    !dwarf_cu_die(found.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return "";
	return dwarf_filesrc(files, index, NULL, NULL) ?: "";
}

/* GCC gives a lambda's place only to its class. */
static Dwarf_Die *placed(Dwarf_Die *function, Dwarf_Die *class)
{
	bool is_lambda = !dwarf_hasattr_integrate(function, DW_AT_decl_line) &&
			 die_follow(function, DW_AT_object_pointer, class) &&
			 die_type(class, class) && die_type(class, class) && !dwarf_diename(class);

	return is_lambda ? class : function;
}

const char *die_source_file(Dwarf_Die *function)
{
	return die_file(placed(function, &(Dwarf_Die){ 0 }), DW_AT_decl_file);
}

int die_source_line(Dwarf_Die *function)
{
	return die_number(placed(function, &(Dwarf_Die){ 0 }), DW_AT_decl_line, 0);
}

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out)
{
	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){ 0 }),
				 out);
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die, next;

	for (int i = 0; i < DIE_MAX_DEPTH && dwarf_hasattr(&origin, DW_AT_abstract_origin) &&
			die_follow(&origin, DW_AT_abstract_origin, &next);
	     i++)
		origin = next;
	return origin;
}

bool die_entry(Dwarf_Die *die, u64 *address)
{
	Dwarf_Addr base, start, end;

	/* Compilers list the range with the entry first, wherever the cold part was put. */
	if (dwarf_entrypc(die, &start) && dwarf_ranges(die, 0, &base, &start, &end) <= 0)
		return false;
	*address = start;
	return true;
}

bool die_type(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Die found;

	if (!die_follow(die, DW_AT_type, &found) || dwarf_peel_type(&found, &found))
		return false;
	/* With -fdebug-types-section, a stub stands in for the type. */
	if (!die_follow(&found, DW_AT_signature, type))
		*type = found;
	return true;
}

static const char *spell(Dwarf_Die *type, struct arena *arena, unsigned depth)
{
	static const struct {
		int tag;
		const char *before, *after;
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

const char *die_type_name(Dwarf_Die *die, struct arena *arena)
{
	Dwarf_Die type;

	return die_follow(die, DW_AT_type, &type) ? type_name(&type, arena) : "void";
}
