/* Which variable outside the function a name means at a site. In C++ there may be several. */
#include "util/base/text.h"
#include "util/probe/name_match.h"
#include "util/probe/variables.h"
#include "util/symbols/elf_symbols.h"

/* A variable that has the name. The fields that rank it are in order of importance. */
struct global_match {
	Dwarf_Die die;
	const char *path; /* "::ns::name" */
	/* The deeper its scope is among those around the function, the higher; 0 for any other. */
	size_t nearness;
	bool in_own_unit;
	bool has_location;
};

struct global_search {
	struct probed_binary *probed;
	const char *typed, *bare; /* the name, with and without its qualifiers */
	const char *from;         /* the function's class or namespace, as "::ns::" */
	Dwarf_CU *unit; /* where it was written, which under LTO is not where its code is */

	struct global_match best; /* with no `path` until there is one */
	const char *rival;        /* the path of a different variable that is as near */
};

static bool is_better(const struct global_match *a, const struct global_match *b)
{
	if (a->nearness != b->nearness)
		return a->nearness > b->nearness;
	if (a->in_own_unit != b->in_own_unit)
		return a->in_own_unit;
	return a->has_location && !b->has_location;
}

static void add_match(struct global_search *search, const struct global_match *match)
{
	struct global_match *best = &search->best;

	if (!best->path || match->nearness > best->nearness) {
		*best = *match;
		search->rival = NULL;
		return;
	}

	bool wins = is_better(match, best);

	if (match->nearness == best->nearness && strcmp(match->path, best->path))
		search->rival = wins ? best->path : match->path;
	if (wins)
		*best = *match;
}

static const char *scope_path(struct probed_binary *probed, Dwarf_Die *die)
{
	return arena_printf(&probed->arena, "::%s",
			    qualify_scope(&probed->qualifier, die, &probed->arena));
}

/* One that each object has. A static member is only declared in its class. */
static bool is_data_member(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_member && !die_is_declaration(die);
}

/* A variable in a scope that is not around the function still counts: `using` may bring it in. */
static void consider(struct global_search *search, Dwarf_Die *die)
{
	const char *path = arena_printf(&search->probed->arena, "%s%s",
					scope_path(search->probed, die), search->bare);
	bool absolute = starts_with(search->typed, "::");

	if (absolute ? strcmp(path, search->typed) : !name_matches(path, search->typed))
		return;

	size_t untyped = strlen(path) - MIN(strlen(search->typed), strlen(path));
	bool encloses = !strncmp(path, search->from, untyped);

	/* Another class's data member is no variable, but the function's own hides the globals. */
	if (!encloses && is_data_member(die))
		return;

	struct global_match match = { *die, path, .nearness = encloses ? untyped + 1 : 0,
				      .in_own_unit = die_origin(die).cu == search->unit,
				      .has_location = dwarf_hasattr(die, DW_AT_location) };

	add_match(search, &match);
}

static void search_unit(struct global_search *search, Dwarf_Die *unit)
{
	bool has_classes = is_cplusplus(unit);
	struct die_walk walk;

	for (Dwarf_Die *die = die_walk_first(&walk, unit); die; die = die_walk_next(&walk)) {
		int tag = dwarf_tag(die);

		if ((tag == DW_TAG_variable || tag == DW_TAG_member) &&
		    die_is_named(die, search->bare))
			consider(search, die);
		walk.enter = tag == DW_TAG_namespace || (has_classes && tag_is_aggregate(tag));
	}
}

struct error *variable_find_global(struct probed_binary *probed, const struct probe_site *site,
				   const char *name, Dwarf_Die *found)
{
	struct global_search search = { probed, name, unqualified(name) };
	Dwarf_Die unit;
	u64 address;

	if (site_has_dwarf(site) && dwarf_diecu(site->scopes, &unit, NULL, NULL)) {
		search.from = scope_path(probed, site_function(site));
		search.unit = die_origin(site_function(site)).cu;
		search_unit(&search, &unit);
	}
	*found = search.best.die;
	if (search.rival)
		return error_hint(error_new("'%s' may be %s or %s", name,
					    search.best.path + strlen("::"),
					    search.rival + strlen("::")),
				  "Write the one that you mean.");
	if (found->addr && is_data_member(found))
		return error_hint(error_new("'%s' is a member of the function's class", name),
				  "Write this->%s.", search.bare);
	if (!found->addr && elf_symbol_value(probed->image, name, &address))
		probed_binary_find_definition(probed, DW_TAG_variable, name, found);
	return NULL;
}
