#include "util/dwarf/qualify.h"

#include <dwarf.h>

#include "util/base/text.h"
#include "util/binary/demangle.h"

enum {
	MAX_DEPTH = 32
};

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

const char *mangled_name(Dwarf_Die *function)
{
	const char *name = string_attribute(function, DW_AT_linkage_name)
				   ?: string_attribute(function, DW_AT_MIPS_linkage_name);

	/* In C it is an assembler alias, such as __GI_memcpy. */
	return name && (starts_with(name, "_Z") || starts_with(name, "_R")) ? name : NULL;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute link;

	for (int hops = 0; hops < MAX_DEPTH && (dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
						dwarf_attr(&die, DW_AT_specification, &link));
	     hops++)
		dwarf_formref_die(&link, &die);
	return die;
}

static const die_vec *children_of(struct qualifier *qualifier, Dwarf_Die *parent)
{
	struct map_entry *entry = map_entry(&qualifier->children, (uintptr_t)parent->addr);
	die_vec *children = entry->pointer;
	Dwarf_Die die;

	if (children)
		return children;
	children = entry->pointer = xcalloc(1, sizeof(*children));
	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die))
		vec_push(children, die);
	return children;
}

/* An entry has no link upwards, but lies between its ancestor and that one's next sibling. */
static bool find_owner(struct qualifier *qualifier, Dwarf_Die die, Dwarf_Die *owner)
{
	bool found = false;
	Dwarf_Die at;

	for (bool inside = dwarf_diecu(&die, &at, NULL, NULL); inside;) {
		const die_vec *children = children_of(qualifier, &at);
		size_t before = vec_count_upto(children, addr, die.addr);

		inside = before && children->items[before - 1].addr != die.addr;
		if (inside)
			at = children->items[before - 1];
		if (inside && dwarf_tag(&at) != DW_TAG_lexical_block) {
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
	int lines[2] = { 0 }, columns[2] = { 0 };

	for (int i = 0; i < 2; i++) {
		dwarf_decl_line(i ? b : a, &lines[i]);
		dwarf_decl_column(i ? b : a, &columns[i]);
	}
	if (lines[0] != lines[1])
		return lines[0] > lines[1];
	return columns[0] != columns[1] ? columns[0] > columns[1] : a->addr > b->addr;
}

/* How many lambdas, or else other unnamed classes, an entry holds up to and with `last`. */
static size_t count_unnamed(struct qualifier *qualifier, Dwarf_Die *owner, Dwarf_Die *last,
			    bool lambdas, unsigned depth)
{
	size_t count = 0;

	vec_foreach(die, children_of(qualifier, owner)) {
		int tag = dwarf_tag(die);

		if (tag == DW_TAG_lexical_block && depth < MAX_DEPTH)
			count += count_unnamed(qualifier, die, last, lambdas, depth + 1);
		else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
			count += !dwarf_hasattr(die, DW_AT_name) && !comes_after(die, last) &&
				 is_lambda(qualifier, die) == lambdas;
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
	if (depth < MAX_DEPTH && find_owner(qualifier, die, &owner)) {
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
		bool lambda = is_lambda(qualifier, &die);

		buffer_printf(out, "{%s#%zu}", lambda ? "lambda" : "unnamed type",
			      count_unnamed(qualifier, &owner, &die, lambda, 0));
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
	     owners.len < MAX_DEPTH && find_owner(qualifier, at, &at); at = declaration_of(at))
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
