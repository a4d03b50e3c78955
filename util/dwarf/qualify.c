#include "util/dwarf/qualify.h"

#include "util/base/text.h"
#include "util/binary/demangle.h"

enum {
	MAX_OWNERS = 32
};

const char *mangled_name(Dwarf_Die *function)
{
	const char *name = die_string(function, DW_AT_linkage_name)
				   ?: die_string(function, DW_AT_MIPS_linkage_name);

	/* In C it is an assembler alias, such as __GI_memcpy. */
	return name && is_mangled(name) ? name : NULL;
}

/* A function may be defined anywhere, but is declared inside its owner. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;

	for (int hops = 0; hops < DIE_MAX_DEPTH; hops++) {
		if (!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
		    !dwarf_attr(&die, DW_AT_specification, &link))
			break;
		dwarf_formref_die(&link, &die);
	}
	return die;
}

static const die_vec *children_of(struct qualifier *qualifier, Dwarf_Die *parent)
{
	struct map_entry *entry = map_entry(&qualifier->children, (uintptr_t)parent->addr);
	die_vec *children = entry->pointer;

	if (children)
		return children;
	children = entry->pointer = xcalloc(1, sizeof(*children));
	die_foreach_child(die, parent)
		vec_push(children, die);
	return children;
}

/* An entry has no link upwards, but lies between its ancestor and that one's next sibling. */
static bool find_owner(struct qualifier *qualifier, Dwarf_Die die, Dwarf_Die *owner)
{
	bool found = false;
	Dwarf_Die at;

	if (!dwarf_diecu(&die, &at, NULL, NULL))
		return false;
	for (;;) {
		const die_vec *children = children_of(qualifier, &at);
		size_t before = vec_count_upto(children, addr, die.addr);

		if (!before || children->items[before - 1].addr == die.addr)
			break;
		at = children->items[before - 1];
		if (!tag_is_block(dwarf_tag(&at))) {
			*owner = at;
			found = true;
		}
	}
	return found;
}

static bool is_lambda(struct qualifier *qualifier, Dwarf_Die *type)
{
	vec_foreach(member, children_of(qualifier, type))
		if (starts_with(dwarf_diename(member) ?: "", "operator()"))
			return true;
	return false;
}

/* The compiler numbers classes in source order, which is not that of their entries. */
static bool comes_after(Dwarf_Die *a, Dwarf_Die *b)
{
	int a_line = die_number(a, DW_AT_decl_line, 0), b_line = die_number(b, DW_AT_decl_line, 0);
	int a_column = die_number(a, DW_AT_decl_column, 0);
	int b_column = die_number(b, DW_AT_decl_column, 0);

	if (a_line != b_line)
		return a_line > b_line;
	if (a_column != b_column)
		return a_column > b_column;
	return a->addr > b->addr;
}

/* The number of an unnamed class in its owner, from 1. Lambdas are counted apart from others. */
static size_t number_of(struct qualifier *qualifier, Dwarf_Die *class, Dwarf_Die *owner)
{
	bool lambda = is_lambda(qualifier, class);
	struct die_walk walk;
	size_t count = 0;

	for (Dwarf_Die *die = die_walk_first(&walk, owner); die; die = die_walk_next(&walk)) {
		int tag = dwarf_tag(die);

		if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
			count += !dwarf_hasattr(die, DW_AT_name) && !comes_after(die, class) &&
				 is_lambda(qualifier, die) == lambda;
		walk.enter = tag_is_block(tag);
	}
	return count;
}

/* What is external and yet not mangled is extern "C", or main. */
static bool has_c_linkage(Dwarf_Die *function)
{
	return !mangled_name(function) && dwarf_hasattr_integrate(function, DW_AT_external);
}

static void add_name(struct qualifier *qualifier, Dwarf_Die die, unsigned depth,
		     struct arena *arena, struct buffer *out)
{
	const char *mangled = mangled_name(&die), *name = dwarf_diename(&die);
	Dwarf_Die owner;

	if (mangled && dwarf_tag(&die) == DW_TAG_subprogram) {
		buffer_add_text(out, demangle(arena, mangled));
		return;
	}
	die = declaration_of(die);
	if (depth < MAX_OWNERS && find_owner(qualifier, die, &owner)) {
		add_name(qualifier, owner, depth + 1, arena, out);
		buffer_add_text(out,
				dwarf_tag(&owner) == DW_TAG_subprogram && !has_c_linkage(&owner)
					? "()::"
					: "::");
	} else if (!dwarf_diecu(&die, &owner, NULL, NULL)) {
		owner = die;
	}
	if (name) {
		buffer_add_text(out, name);
	} else if (dwarf_tag(&die) == DW_TAG_namespace) {
		buffer_add_text(out, "(anonymous namespace)");
	} else {
		buffer_printf(out, "{%s#%zu}",
			      is_lambda(qualifier, &die) ? "lambda" : "unnamed type",
			      number_of(qualifier, &die, &owner));
	}
}

bool is_cplusplus(Dwarf_Die *die)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

const char *qualify(struct qualifier *qualifier, Dwarf_Die *function, struct arena *arena)
{
	const char *name = dwarf_diename(function), *mangled = mangled_name(function);
	AUTO_VEC struct buffer text = { 0 };

	if (mangled)
		return demangle(arena, mangled);

	if (!name || !is_cplusplus(function) || has_c_linkage(function))
		return text_intern_safe(arena, name ?: "[inlined]");
	add_name(qualifier, *function, 0, arena, &text);
	return text_intern_safe(arena, buffer_text(&text));
}

const char *qualify_scope(struct qualifier *qualifier, Dwarf_Die *die, struct arena *arena)
{
	AUTO_VEC die_vec owners = { 0 };
	AUTO_VEC struct buffer text = { 0 };

	for (Dwarf_Die at = declaration_of(*die);
	     owners.len < MAX_OWNERS && find_owner(qualifier, at, &at); at = declaration_of(at))
		vec_push(&owners, at);
	while (owners.len) {
		const char *name = dwarf_diename(&owners.items[--owners.len]);

		if (name)
			buffer_printf(&text, "%s::", name);
	}
	return arena_intern(arena, buffer_text(&text));
}

void qualifier_free(struct qualifier *qualifier)
{
	map_foreach(entry, &qualifier->children) {
		vec_free((die_vec *)entry->pointer);
		free(entry->pointer);
	}
	map_free(&qualifier->children);
}
