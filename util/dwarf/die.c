#include "util/dwarf/die.h"

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

u64 die_number(Dwarf_Die *die, unsigned attribute, u64 fallback)
{
	Dwarf_Attribute found;
	Dwarf_Word value;

	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &value))
		return fallback;
	return value;
}

bool die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out)
{
	Dwarf_Attribute found;

	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), out);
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

bool die_is_named(Dwarf_Die *die, const char *name)
{
	const char *own = dwarf_diename(die);

	return own && !strcmp(own, name);
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die, next;
	Dwarf_Attribute link;

	for (int hops = 0; hops < DIE_MAX_DEPTH; hops++) {
		if (!dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &link), &next))
			break;
		origin = next;
	}
	return origin;
}

bool die_entry(Dwarf_Die *die, u64 *address)
{
	struct die_range first = { 0 };

	/* Compilers list the range with the entry first, wherever the cold part was put. */
	if (dwarf_entrypc(die, &first.start) && !die_next_range(die, &first))
		return false;
	*address = first.start;
	return true;
}

Dwarf_Die *die_walk_first(struct die_walk *walk, const Dwarf_Die *root)
{
	walk->path[0] = *root;
	walk->depth = 0;
	walk->enter = true;
	return die_walk_next(walk);
}

Dwarf_Die *die_walk_next(struct die_walk *walk)
{
	Dwarf_Die *die = &walk->path[walk->depth];
	bool enter = walk->enter && walk->depth + 1 < DIE_MAX_DEPTH;

	walk->enter = false;
	if (enter && !dwarf_child(die, die + 1)) {
		walk->depth++;
		return die + 1;
	}
	for (; walk->depth; walk->depth--, die--)
		if (!dwarf_siblingof(die, die))
			return die;
	return NULL;
}
