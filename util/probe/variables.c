#include "util/probe/variables.h"

#include "util/probe/control_flow.h"
#include "util/probe/statements.h"
#include "util/probe/types.h"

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

		if (!parameter && dwarf_tag(&die) != DW_TAG_variable)
			continue;

		const char *name = dwarf_diename(&die);
		Dwarf_Die origin = die_origin(&die);

		/* A line's address may be in a block that the source has yet to open. */
		if (line && tag_is_block(dwarf_tag(scope)) &&
		    die_number(&die, DW_AT_decl_line, 0) > (u64)line)
			continue;
		/* "extern int x;" in a block declares a global. */
		if (name && !die_is_declaration(&origin) && !find_by_name(variables, name))
			vec_push(variables,
				 (struct probe_variable){ die, name, parameter,
							  .order = dwarf_dieoffset(&origin) });
	}
}

void variables_in_view(const struct probe_site *site, variable_vec *variables)
{
	for (u32 i = site->scope_count; i-- > site->function;) {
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
static enum obstacle place_as_passed(struct probed_binary *probed, const struct probe_site *site,
				     const struct probe_variable *variable,
				     struct value_place *place)
{
	const struct arch *arch = probed->arch;
	size_t used = 0;
	Dwarf_Die type;

	if (!arch->argument_count || (die_type(site->scopes, &type) && type_is_aggregate(&type)))
		return OBSTACLE_NEEDS_PROLOGUE;
	die_foreach_child(die, site->scopes) {
		if (dwarf_tag(&die) != DW_TAG_formal_parameter)
			continue;
		if (!die_type(&die, &type) || type_is_aggregate(&type) ||
		    die_number(&type, DW_AT_byte_size, 0) > sizeof(u64))
			break;
		if (type_is_float(&type))
			continue;
		if (die.addr == variable->die.addr && used < arch->argument_count)
			return place_in_register(probed, arch->arguments[used], place);
		used++;
	}
	return OBSTACLE_NEEDS_PROLOGUE;
}

/* A local's stack slot holds rubbish until its declaration has run. */
static bool is_before_declaration(const struct probe_site *site, struct probe_variable *local)
{
	return site->at_entry ||
	       (site->line && die_number(&local->die, DW_AT_decl_line, 0) >= (u64)site->line);
}

enum obstacle variable_locate(struct probed_binary *probed, const struct probe_site *site,
			      struct probe_variable *variable, u64 offset, u64 size,
			      struct value_place *place)
{
	enum obstacle why = place_of_variable(probed, site, &variable->die, offset, size, place);

	if (site->at_return) {
		bool uses_registers = !why && place->kind == PLACE_PLAIN && place->base;

		if (uses_registers || (why && !variable->global))
			return OBSTACLE_RETURNED;
	}
	if (variable->parameter) {
		if (why == OBSTACLE_NEEDS_PROLOGUE && site->by_convention)
			return place_as_passed(probed, site, variable, place);
		return why;
	}
	if (why == OBSTACLE_NEEDS_PROLOGUE)
		return OBSTACLE_NO_VALUE_YET;
	/* It has a place somewhere, and that can only be later. */
	if (why == OBSTACLE_OPTIMIZED_OUT && site->at_entry &&
	    dwarf_hasattr(&variable->die, DW_AT_location))
		return OBSTACLE_NO_VALUE_YET;
	if (!why && place->fixed && is_before_declaration(site, variable))
		return OBSTACLE_NO_VALUE_YET;
	return why;
}

enum obstacle variable_obstacle(struct probed_binary *probed, const struct probe_site *site,
				struct probe_variable *variable)
{
	struct value_place place;
	enum obstacle why = variable_locate(probed, site, variable, 0, 1, &place);
	const char *fetch;
	Dwarf_Die type;

	if (why)
		return why;
	/* A pointer that is only computed still leads to its members. */
	if (!place.in_memory && die_type(&variable->die, &type) && type_is_pointer(&type))
		return OBSTACLE_NONE;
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

/* How many of the parameters wanted cannot be read at a site. */
struct missing_parameters {
	size_t count;
	bool need_prologue; /* some of them */
};

static struct missing_parameters find_missing(struct probed_binary *probed,
					      const struct probe_site *site,
					      const struct probe_spec *wanted)
{
	AUTO_VEC variable_vec variables = { 0 };
	struct missing_parameters missing = { 0 };

	variables_in_view(site, &variables);
	vec_foreach(variable, &variables) {
		if (!variable->parameter || !is_wanted(wanted, variable->name))
			continue;

		enum obstacle why = variable_obstacle(probed, site, variable);

		missing.count += why != OBSTACLE_NONE;
		missing.need_prologue |= why == OBSTACLE_NEEDS_PROLOGUE;
	}
	return missing;
}

void variables_skip_prologue(struct probed_binary *probed, struct probe_site *site,
			     const struct probe_spec *wanted)
{
	if (!site_has_dwarf(site) || site_is_inlined(site) || !site->at_entry || site->at_return ||
	    !site_is_first_instruction(site))
		return;

	struct missing_parameters missing = find_missing(probed, site, wanted);
	struct probe_site later = *site, as_passed = *site;
	struct prologue_end end;

	if (!missing.count || !statements_find_prologue_end(site, &end))
		return;
	/* Trust a guess only where the DWARF itself waits for the prologue. */
	if (!end.marked && !missing.need_prologue)
		return;
	later.address = end.address;
	if (find_missing(probed, &later, wanted).count >= missing.count)
		return;

	/* Past the prologue may be the top of a loop, where a probe would fire on each pass. */
	as_passed.by_convention = true;
	if (control_flow_is_loop_head(probed, &later) &&
	    !find_missing(probed, &as_passed, wanted).need_prologue)
		*site = as_passed;
	else
		*site = later;
}
