#include "util/probe/scopes.h"

#include "util/base/text.h"

#include "util/probe/naming.h"
#include "util/probe/units.h"

struct walk {
	struct probed_binary *probed;
	const struct probe_point *point; /* NULL to look for `address` */
	const char *name;
	u64 address;
	Dwarf_Die scopes[DIE_MAX_DEPTH];
	site_vec *sites;
};

static bool is_instance_of(Dwarf_Die *function, const char *name)
{
	const char *own = dwarf_diename(function) ?: "";

	return starts_with(own, name) && (!own[strlen(name)] || name_matches(own, name));
}

static bool is_wanted(struct walk *walk, Dwarf_Die *function)
{
	const struct probe_point *point = walk->point;

	if (!point)
		return dwarf_tag(function) == DW_TAG_subprogram &&
		       dwarf_haspc(function, walk->address) > 0;
	if (walk->name && !is_instance_of(function, walk->name))
		return false;
	if (walk->name != point->function &&
	    !name_matches(qualify(&walk->probed->qualifier, function, &walk->probed->arena),
			  point->function))
		return false;
	return !point->file || source_path_matches(die_source_file(function), point->file);
}

/* GCC splits a function into a head and a ".part" that it calls, and may inline that back. */
static Dwarf_Die *head_of_part(Dwarf_Die *scopes, u32 depth)
{
	Dwarf_Die *call = &scopes[depth - 1], *caller = call - 1;

	if (depth == 1 ||
	    die_number(call, DW_AT_call_line, 0) != die_number(call, DW_AT_decl_line, 1))
		return NULL;
	while (caller > scopes && dwarf_tag(caller) == DW_TAG_lexical_block)
		caller--;
	return die_origin(caller).addr == die_origin(call).addr ? caller : NULL;
}

static Dwarf_Die *keep_scopes(struct probed_binary *probed, const Dwarf_Die *scopes, u32 depth)
{
	return memcpy(arena_alloc(&probed->arena, depth * sizeof(*scopes)), scopes,
		      depth * sizeof(*scopes));
}

static void consider(struct walk *walk, Dwarf_Die *scopes, u32 depth)
{
	struct probe_site site = { .depth = depth, .function = depth - 1 };

	if (!is_wanted(walk, &scopes[depth - 1]) || !die_entry(&scopes[depth - 1], &site.address))
		return;
	site.symbol = symtab_find(&walk->probed->by_address, site.address);
	if (!site.symbol)
		return; /* the linker discarded it */

	Dwarf_Die *head = head_of_part(scopes, depth);

	site.scopes = keep_scopes(walk->probed, scopes, depth);
	site.at_entry = !head && (depth > 1 || !strstr(site.symbol->name, ".part."));
	/* A head with no entry of its own is only a wrapper around the part, without variables. */
	if (head && head != scopes && !dwarf_hasattr(head, DW_AT_entry_pc) &&
	    dwarf_hasattr(&scopes[depth - 1], DW_AT_entry_pc) && walk->sites->len &&
	    site_function(&vec_last(walk->sites))->addr == head->addr)
		walk->sites->len--;
	vec_push(walk->sites, site);
}

/* Where the head has vanished, the inlined part is all that shows a call. */
static void promote_lone_parts(site_vec *sites)
{
	AUTO(map_free) struct map entered = { 0 };

	vec_foreach(site, sites)
		if (site->at_entry || !site->function)
			map_entry(&entered, (uintptr_t)site->scopes->addr)->value = true;
	vec_foreach(site, sites)
		if (!map_get(&entered, (uintptr_t)site->scopes->addr) &&
		    !strstr(site->symbol->name, ".part."))
			site->at_entry = true;
}

/* The function being walked is scopes[first], if first < depth. */
static void walk_children(struct walk *walk, Dwarf_Die *parent, u32 first, u32 depth)
{
	if (depth == DIE_MAX_DEPTH)
		return;
	die_foreach_child(die, parent) {
		int tag = dwarf_tag(&die);

		walk->scopes[depth] = die;
		switch (tag) {
		case DW_TAG_subprogram:
			if (dwarf_hasattr(&die, DW_AT_declaration))
				break;
			if (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges))
				consider(walk, &walk->scopes[depth], 1);
			walk_children(walk, &die, depth, depth + 1);
			break;
		case DW_TAG_inlined_subroutine:
			consider(walk, &walk->scopes[first], depth + 1 - first);
			__attribute__((fallthrough));
		case DW_TAG_lexical_block:
			walk_children(walk, &die, first, depth + 1);
			break;
		case DW_TAG_structure_type:
		case DW_TAG_class_type:
		case DW_TAG_union_type:
			/* GCC keeps the code of a lambda in its class, inside a function. */
			if (!depth && dwarf_srclang(parent) != DW_LANG_Rust)
				break;
			__attribute__((fallthrough));
		case DW_TAG_namespace:
		case DW_TAG_module:
			walk_children(walk, &die, depth + 1, depth + 1);
			break;
		default:
			break;
		}
	}
}

void scopes_find_instances(struct probed_binary *probed, const struct probe_point *point,
			   site_vec *sites)
{
	struct walk walk = { probed, point, point->function ? unqualified(point->function) : NULL,
			     .sites = sites };
	AUTO_VEC die_vec units = { 0 };

	if (walk.name)
		units_with_name(probed, DW_TAG_subprogram, walk.name, &units);
	else
		units_with_file(probed, point->file, &units);
	vec_foreach(unit, &units)
		walk_children(&walk, unit, 0, 0);
	if (walk.name)
		promote_lone_parts(sites);
}

void scopes_find_function(struct probed_binary *probed, struct probe_site *site)
{
	AUTO_VEC site_vec found = { 0 };
	struct walk walk = { probed, .address = site->address, .sites = &found };
	Dwarf_Die unit;

	if (!site->depth && units_find_address(probed, site->address, &unit))
		walk_children(&walk, &unit, 0, 0);
	if (found.len) {
		site->scopes = found.items[0].scopes;
		site->depth = 1;
	}
}

/* GCC gives a block an empty range where its statements have been moved ahead of its code. */
static bool has_empty_range(Dwarf_Die *block, u64 address)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(block, at, &base, &start, &end)) > 0;)
		if (start == address && end == address)
			return true;
	return false;
}

static bool find_inner(Dwarf_Die *scope, u64 address, bool into_calls, Dwarf_Die *inner)
{
	bool found = false;

	die_foreach_child(die, scope) {
		bool block = dwarf_tag(&die) == DW_TAG_lexical_block;

		if ((block || (into_calls && dwarf_tag(&die) == DW_TAG_inlined_subroutine)) &&
		    dwarf_haspc(&die, address) > 0) {
			*inner = die;
			return true;
		}
		if (block && !into_calls && has_empty_range(&die, address)) {
			*inner = die;
			found = true;
		}
	}
	return found;
}

void scopes_descend(struct probed_binary *probed, struct probe_site *site, bool into_calls)
{
	Dwarf_Die scopes[DIE_MAX_DEPTH];

	if (!site->depth)
		return;
	memcpy(scopes, site->scopes, site->depth * sizeof(*scopes));
	while (site->depth < DIE_MAX_DEPTH && find_inner(&scopes[site->depth - 1], site->address,
							 into_calls, &scopes[site->depth]))
		site->depth++;
	site->scopes = keep_scopes(probed, scopes, site->depth);
}
