#include "util/probe/instances.h"

#include "util/base/text.h"
#include "util/dwarf/unit_search.h"
#include "util/probe/name_match.h"

struct instance_search {
	struct probed_binary *probed;
	const struct probe_point *point;
	const char *name; /* the point's function, unqualified; NULL if it has none */
	site_vec *sites;
};

static bool has_name(const struct instance_search *search, Dwarf_Die *function)
{
	struct probed_binary *probed = search->probed;
	const char *own = dwarf_diename(function) ?: "", *typed = search->point->function;

	/* The cheap tests come first: this is asked of every inlined call. */
	if (!starts_with(own, search->name))
		return false;
	if (strcmp(own, search->name) && !name_matches(own, search->name))
		return false;
	return !strcmp(typed, search->name) ||
	       name_matches(qualify(&probed->qualifier, function, &probed->arena), typed);
}

static bool is_wanted(const struct instance_search *search, Dwarf_Die *function)
{
	const char *file = search->point->file;

	if (search->name && !has_name(search, function))
		return false;
	return !file || source_path_matches(die_source_file(function), file);
}

static void set_scopes(struct probed_binary *probed, struct probe_site *site,
		       const Dwarf_Die *scopes, u32 count)
{
	size_t size = count * sizeof(*scopes);

	site->scopes = memcpy(arena_alloc(&probed->arena, size), scopes, size);
	site->scope_count = count;
}

/*
 * GCC may split a function into a head and a part that the head calls, and then inline the part
 * back. That looks like a call of the function from its own first line. Returns the head, or NULL.
 */
static Dwarf_Die *head_of_part(const struct probe_site *site)
{
	Dwarf_Die *call = site_function(site);

	if (!site_is_inlined(site) ||
	    die_number(call, DW_AT_call_line, 0) != die_number(call, DW_AT_decl_line, 1))
		return NULL;

	Dwarf_Die *caller = call - 1;

	while (tag_is_block(dwarf_tag(caller)))
		caller--;
	return die_origin(caller).addr == die_origin(call).addr ? caller : NULL;
}

/* An inlined head with no entry of its own is only a wrapper around the part, without variables. */
static bool is_mere_wrapper(Dwarf_Die *head, const struct probe_site *part)
{
	return head != part->scopes && !dwarf_hasattr(head, DW_AT_entry_pc) &&
	       dwarf_hasattr(site_function(part), DW_AT_entry_pc);
}

/* Adds a site for the walk's current entry, which is a function or an inlined call. */
static void add_instance(struct instance_search *search, struct die_walk *walk)
{
	struct probe_site site = { 0 };
	site_vec *sites = search->sites;
	u32 outermost = walk->depth;

	while (outermost && dwarf_tag(&walk->path[outermost]) != DW_TAG_subprogram)
		outermost--;
	if (!outermost || !die_entry(&walk->path[walk->depth], &site.address))
		return;
	site.symbol = symtab_find(&search->probed->by_address, site.address);
	if (!site.symbol)
		return; /* the linker discarded it */
	site.function = walk->depth - outermost;
	set_scopes(search->probed, &site, &walk->path[outermost], site.function + 1);

	Dwarf_Die *head = head_of_part(&site);

	site.at_entry = site_is_inlined(&site) ? !head : !name_is_part(site.symbol->name);
	if (head && is_mere_wrapper(head, &site) && sites->len &&
	    site_function(&vec_last(sites))->addr == head->addr)
		sites->len--;
	vec_push(sites, site);
}

static void search_unit(struct instance_search *search, Dwarf_Die *unit)
{
	bool is_rust = dwarf_srclang(unit) == DW_LANG_Rust;
	struct die_walk walk;

	for (Dwarf_Die *die = die_walk_first(&walk, unit); die; die = die_walk_next(&walk)) {
		int tag = dwarf_tag(die);
		bool has_code = false;

		if (tag == DW_TAG_subprogram) {
			walk.enter = !die_is_declaration(die);
			has_code = walk.enter && (dwarf_hasattr(die, DW_AT_low_pc) ||
						  dwarf_hasattr(die, DW_AT_ranges));
		} else if (tag == DW_TAG_inlined_subroutine) {
			walk.enter = has_code = true;
		} else if (tag_may_have_methods(tag)) {
			/* Only Rust has code in the many types at the top of a unit. */
			walk.enter = walk.depth > 1 || is_rust;
		} else {
			walk.enter = tag_is_block(tag) || tag_is_namespace(tag);
		}
		if (has_code && is_wanted(search, die))
			add_instance(search, &walk);
	}
}

/* Where the head has vanished, the inlined part is all that shows a call, so it is the entry. */
static void promote_lone_parts(site_vec *sites)
{
	AUTO(map_free) struct map entered = { 0 };

	vec_foreach(site, sites)
		if (site->at_entry || !site_is_inlined(site))
			map_entry(&entered, (uintptr_t)site->scopes->addr)->value = true;
	vec_foreach(site, sites)
		if (!map_get(&entered, (uintptr_t)site->scopes->addr) &&
		    !name_is_part(site->symbol->name))
			site->at_entry = true;
}

void instances_find(struct probed_binary *probed, const struct probe_point *point, site_vec *sites)
{
	struct instance_search search = { probed, point, .sites = sites };
	AUTO_VEC die_vec units = { 0 };

	if (point->function) {
		search.name = unqualified(point->function);
		units_with_name(probed->dwarf, DW_TAG_subprogram, search.name, probed->user,
				&units);
	} else {
		units_with_file(probed->dwarf, point->file, &units);
	}
	vec_foreach(unit, &units)
		search_unit(&search, unit);
	if (point->function)
		promote_lone_parts(sites);
}

void site_add_function(struct probed_binary *probed, struct probe_site *site)
{
	if (site_has_dwarf(site) || !probed->dwarf)
		return;

	struct compiled_unit *unit = scopes_unit_at(&probed->scopes, site->address);
	struct compiled_function *function = unit ? scopes_function_at(unit, site->address) : NULL;

	if (function)
		set_scopes(probed, site, &function->die, 1);
}

void site_add_inner_scopes(struct probed_binary *probed, struct probe_site *site, bool into_calls)
{
	Dwarf_Die scopes[DIE_MAX_DEPTH];
	u32 count = site->scope_count;

	if (!site_has_dwarf(site))
		return;
	memcpy(scopes, site->scopes, count * sizeof(*scopes));
	while (count < DIE_MAX_DEPTH &&
	       scopes_child_at(&scopes[count - 1], site->address, into_calls, &scopes[count]))
		count++;
	set_scopes(probed, site, scopes, count);
}
