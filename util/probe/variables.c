#include "util/probe/variables.h"

#include "util/probe/control_flow.h"
#include "util/probe/lines.h"

static struct probe_variable *find_by_name(variable_vec *variables, const char *name)
{
	vec_foreach(variable, variables)
		if (!strcmp(variable->name, name))
			return variable;
	return NULL;
}

/* Inner scopes are added first, and hide the names of outer ones. */
static void add_scope(Dwarf_Die *scope, int line, variable_vec *variables)
{
	die_foreach_child(die, scope) {
		bool parameter = dwarf_tag(&die) == DW_TAG_formal_parameter;
		const char *name = parameter || dwarf_tag(&die) == DW_TAG_variable
					   ? dwarf_diename(&die)
					   : NULL;
		Dwarf_Die origin = die_origin(&die);

		/* A line's address may be in a block that the source has yet to open. */
		if (line && dwarf_tag(scope) == DW_TAG_lexical_block &&
		    die_number(&die, DW_AT_decl_line, 0) > (u64)line)
			continue;
		/* "extern int x;" in a block declares a global. */
		if (name && !dwarf_hasattr(&origin, DW_AT_declaration) &&
		    !find_by_name(variables, name))
			vec_push(variables,
				 (struct probe_variable){ die, name, parameter,
							  .order = dwarf_dieoffset(&origin) });
	}
}

void variables_in_view(const struct probe_site *site, variable_vec *variables)
{
	for (u32 i = site->depth; i-- > site->function;) {
		Dwarf_Die origin = die_origin(&site->scopes[i]);

		add_scope(&site->scopes[i], site->line, variables);
		/* An instance leaves out its statics, and perhaps what it has no place for. */
		add_scope(&origin, site->line, variables);
	}
	vec_sort_by_key(variables, order);
}

bool variable_find_local(const struct probe_site *site, const char *name,
			 struct probe_variable *variable)
{
	AUTO_VEC variable_vec variables = { 0 };

	variables_in_view(site, &variables);

	const struct probe_variable *found = find_by_name(&variables, name);

	if (found)
		*variable = *found;
	return found;
}

/* The register in which the C calling convention passes a parameter, in the simple cases. */
static const char *place_as_passed(struct probed_binary *probed, const struct probe_site *site,
				   const struct probe_variable *variable, struct value_place *place)
{
	const struct arch *arch = probed->arch;
	size_t used = 0;
	Dwarf_Die type;

	if (!arch->argument_count || (die_type(site->scopes, &type) && type_is_aggregate(&type)))
		return place_needs_prologue;
	die_foreach_child(die, site->scopes) {
		if (dwarf_tag(&die) != DW_TAG_formal_parameter)
			continue;
		if (!die_type(&die, &type) || type_is_aggregate(&type) ||
		    die_number(&type, DW_AT_byte_size, 0) > sizeof(u64))
			break;
		if (die_number(&type, DW_AT_encoding, 0) == DW_ATE_float)
			continue;
		if (die.addr == variable->die.addr && used < arch->argument_count)
			return place_in_register(probed, arch->arguments[used], place);
		used++;
	}
	return place_needs_prologue;
}

const char *variable_locate(struct probed_binary *probed, const struct probe_site *site,
			    struct probe_variable *variable, u64 offset, u64 size,
			    struct value_place *place)
{
	const char *why = place_of_variable(probed, site, &variable->die, offset, size, place);

	if (site->at_return &&
	    (why ? !variable->global : place->kind == PLACE_PLAIN && place->base))
		return "is gone once the function has returned";
	if (why == place_needs_prologue && variable->parameter)
		return site->by_convention ? place_as_passed(probed, site, variable, place) : why;
	if (why == place_needs_prologue ||
	    (why == place_optimized_out && site->at_entry && !variable->parameter &&
	     dwarf_hasattr(&variable->die, DW_AT_location)) ||
	    (!why && place->fixed && !variable->parameter &&
	     (site->at_entry ||
	      (site->line && die_number(&variable->die, DW_AT_decl_line, 0) >= (u64)site->line))))
		return "has no value yet";
	return why;
}

const char *variable_trouble(struct probed_binary *probed, const struct probe_site *site,
			     struct probe_variable *variable)
{
	struct value_place place;
	const char *fetch, *why = variable_locate(probed, site, variable, 0, 1, &place);
	Dwarf_Die type;

	/* A pointer that is only computed still leads to its members. */
	if (why || (!place.in_memory && die_type(&variable->die, &type) &&
		    dwarf_tag(&type) == DW_TAG_pointer_type))
		return why;
	return place_spell(probed, site, &place, &fetch);
}

static bool is_wanted(const struct probe_spec *spec, const char *name)
{
	for (size_t i = 0; spec && i < spec->argument_count; i++) {
		const struct probe_argument *argument = &spec->arguments[i];

		if (argument->kind == ARGUMENT_PARAMS || argument->kind == ARGUMENT_VARS ||
		    !strcmp(argument->variable, name))
			return true;
	}
	return !spec;
}

/* How many of the parameters wanted cannot be read, for the given reason or for any. */
static size_t count_missing(struct probed_binary *probed, const struct probe_site *site,
			    const struct probe_spec *wanted, const char *reason)
{
	AUTO_VEC variable_vec variables = { 0 };
	size_t count = 0;

	variables_in_view(site, &variables);
	vec_foreach(variable, &variables) {
		const char *why = variable->parameter && is_wanted(wanted, variable->name)
					  ? variable_trouble(probed, site, variable)
					  : NULL;

		count += why && (!reason || why == reason);
	}
	return count;
}

void variables_settle(struct probed_binary *probed, struct probe_site *site,
		      const struct probe_spec *wanted)
{
	if (!site->depth || site->function || !site->at_entry || site->at_return ||
	    !site_is_first_instruction(site))
		return;

	size_t missing = count_missing(probed, site, wanted, NULL);
	struct probe_site later = *site, passed = *site;
	bool marked;

	if (!missing || !(later.address = lines_prologue_end(site, &marked)) ||
	    !(marked || count_missing(probed, site, wanted, place_needs_prologue)) ||
	    count_missing(probed, &later, wanted, NULL) >= missing)
		return;
	passed.by_convention = true;
	/* Past the prologue may be the top of a loop, where a probe would fire on each pass. */
	*site = control_flow_is_loop_head(probed, &later) &&
				!count_missing(probed, &passed, wanted, place_needs_prologue)
			? passed
			: later;
}
