#include "util/probe/globals.h"

#include "util/base/text.h"
#include "util/probe/naming.h"
#include "util/probe/units.h"
#include "util/symbols/elf_symbols.h"

struct lookup {
	struct probed_binary *probed;
	const char *typed, *bare;
	const char *from; /* the function's class or namespace, with a last "::" */
	Dwarf_CU *unit;   /* where it was written, which under LTO is not where its code is */
	bool has_classes;

	Dwarf_Die best;
	u64 rank;
	const char *path, *rival;
};

static const char *path_of(struct probed_binary *probed, Dwarf_Die *die)
{
	return arena_printf(&probed->arena, "::%s",
			    qualify_scope(&probed->qualifier, die, &probed->arena));
}

/* The innermost scope around the function wins. Any other may be in view through `using`. */
static void consider(struct lookup *lookup, Dwarf_Die *die)
{
	const char *path = arena_printf(&lookup->probed->arena, "%s%s",
					path_of(lookup->probed, die), lookup->bare);
	bool absolute = starts_with(lookup->typed, "::");

	if (absolute ? strcmp(path, lookup->typed) : !name_matches(path, lookup->typed))
		return;

	size_t scope = strlen(path) - MIN(strlen(lookup->typed), strlen(path));
	bool encloses = !strncmp(path, lookup->from, scope);
	u64 nearness = encloses ? scope + 1 : 0;
	u64 rank = nearness << 3 | (die_origin(die).cu == lookup->unit) << 2 |
		   dwarf_hasattr(die, DW_AT_location) << 1 | 1;

	/* Another class's data member is no variable, but the function's own hides the globals. */
	if (!encloses && dwarf_tag(die) == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration))
		return;
	if (lookup->path && nearness >= lookup->rank >> 3 && strcmp(path, lookup->path))
		lookup->rival = nearness > lookup->rank >> 3 ? NULL
				: rank > lookup->rank        ? lookup->path
							     : path;
	if (rank > lookup->rank) {
		lookup->best = *die;
		lookup->rank = rank;
		lookup->path = path;
	}
}

static void search(struct lookup *lookup, Dwarf_Die *scope, unsigned depth)
{
	die_foreach_child(die, scope) {
		int tag = dwarf_tag(&die);

		if ((tag == DW_TAG_variable || tag == DW_TAG_member) &&
		    die_is_named(&die, lookup->bare))
			consider(lookup, &die);
		if (depth < DIE_MAX_DEPTH &&
		    (tag == DW_TAG_namespace || (lookup->has_classes && type_is_aggregate(&die))))
			search(lookup, &die, depth + 1);
	}
}

struct error *globals_find(struct probed_binary *probed, const struct probe_site *site,
			   const char *name, Dwarf_Die *found)
{
	struct lookup lookup = { probed, name, unqualified(name) };
	Dwarf_Die unit;

	if (site->depth && dwarf_diecu(site->scopes, &unit, NULL, NULL)) {
		lookup.from = path_of(probed, site_function(site));
		lookup.unit = die_origin(site_function(site)).cu;
		lookup.has_classes = is_cplusplus(&unit);
		search(&lookup, &unit, 0);
	}
	*found = lookup.best;
	if (lookup.rival)
		return error_hint(
			error_new("'%s' may be %s or %s", name, lookup.path + 2, lookup.rival + 2),
			"Write the one that you mean.");
	if (found->addr && dwarf_tag(found) == DW_TAG_member &&
	    !dwarf_hasattr(found, DW_AT_declaration))
		return error_hint(error_new("'%s' is a member of the function's class", name),
				  "Write this->%s.", lookup.bare);
	if (!found->addr && elf_symbol_value(probed->image, name, &(u64){ 0 }))
		units_find_definition(probed, DW_TAG_variable, name, found);
	return NULL;
}
