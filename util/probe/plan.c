/* Takes an expression through the stages in probe.h, and names the event that comes of it. */
#include "util/probe/probe.h"

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/address.h"
#include "util/binary/demangle.h"
#include "util/probe/control_flow.h"
#include "util/probe/fetch.h"
#include "util/probe/variables.h"

enum {
	NUMBER_ROOM = 5 /* for "_1234" after a name */
};

/* One value that an event records. */
struct event_field {
	struct probe_argument argument;
	const char *name; /* NULL lets the kernel number it */
	bool optional;    /* from $params or $vars */
	size_t sites_read;
};

typedef VEC(struct event_field) field_vec;

/* A definition that has yet to be given its event. */
struct draft_definition {
	struct definition definition;
	const char *shape; /* which fields, of which types: one event's sites must agree */
	u64 missing;       /* how many fields it cannot read */
};

char *definition_text(const struct definition *definition)
{
	return xasprintf("%c:%s/%s %s%s", definition->returns ? 'r' : 'p', definition->group,
			 definition->event, definition->location, definition->arguments);
}

static const struct definition *find_event(const struct probe_plan *plan, const char *group,
					   const char *event)
{
	vec_foreach(definition, &plan->definitions)
		if (!strcmp(definition->group, group) && !strcmp(definition->event, event))
			return definition;
	return NULL;
}

bool plan_starts_event(const struct probe_plan *plan, const struct definition *definition)
{
	return find_event(plan, definition->group, definition->event) == definition;
}

size_t plan_count_places(const struct probe_plan *plan, const struct definition *first)
{
	size_t count = 0;

	vec_foreach(definition, &plan->definitions)
		count += find_event(plan, definition->group, definition->event) == first;
	return count;
}

static bool has_plain_variable(const field_vec *fields, const char *name)
{
	vec_foreach(field, fields)
		if (field->optional && !strcmp(field->argument.expression, name))
			return true;
	return false;
}

/* What $params stands for, or $vars with `locals`. */
static void add_variables(const site_vec *sites, bool locals, field_vec *fields)
{
	vec_foreach(site, sites) {
		AUTO_VEC variable_vec variables = { 0 };

		variables_in_view(site, &variables);
		vec_foreach(variable, &variables)
			if ((locals || variable->parameter) &&
			    !has_plain_variable(fields, variable->name))
				vec_push(fields,
					 (struct event_field){ { .expression = variable->name,
								 .variable = variable->name },
							       .optional = true });
	}
}

/* As perf has it: the last member, or else the variable and its cast. */
static const char *short_name(struct arena *arena, const struct probe_argument *argument)
{
	for (size_t i = argument->step_count; i--;)
		if (argument->steps[i].member)
			return argument->steps[i].member;
	if (argument->kind != ARGUMENT_VARIABLE)
		return NULL;
	return argument->cast && !argument->step_count
		       ? arena_printf(arena, "%s_%s", argument->variable, argument->cast)
		       : argument->variable;
}

static bool name_clashes(const field_vec *fields, const struct event_field *own, const char *name)
{
	static const char *const reserved[] = { "common_type", "common_flags", "common_pid",
						"common_tgid", "common_preempt_count" };

	vec_foreach(field, fields)
		if (field != own && field->name && !strcmp(field->name, name))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		if (!strcmp(reserved[i], name))
			return true;
	return false;
}

/* "prev->pid next->pid" become prev_pid and next_pid. */
static void name_fields(struct arena *arena, field_vec *fields)
{
	AUTO_VEC VEC(struct event_field *) clashing = { 0 };

	vec_foreach(field, fields) {
		const char *name = field->argument.name ?: short_name(arena, &field->argument);

		field->name = name ? probe_name_from(arena, name, PROBE_MAX_ARGUMENT_NAME) : NULL;
	}
	vec_foreach(field, fields)
		if (!field->argument.name && field->name &&
		    name_clashes(fields, field, field->name))
			vec_push(&clashing, field);
	vec_foreach(field, &clashing)
		(*field)->name = NULL;
	vec_foreach(field, &clashing) {
		const char *stem = probe_name_from(arena, (*field)->argument.expression,
						   PROBE_MAX_ARGUMENT_NAME - NUMBER_ROOM);
		const char *name = stem;

		for (unsigned number = 2; name_clashes(fields, *field, name); number++)
			name = arena_printf(arena, "%s_%u", stem, number);
		(*field)->name = name;
	}
}

static const char *group_name(struct probed_binary *probed)
{
	const char *file = probed->name;

	if (!probed->user)
		return "probe";
	return probe_name_from(
		&probed->arena,
		arena_printf(&probed->arena, "probe_%.*s", (int)strcspn(file, ".-"), file),
		PROBE_MAX_EVENT_NAME);
}

static const char *event_stem(struct arena *arena, const struct probe_point *point,
			      const struct probe_site *site)
{
	const char *function = point->function, *suffix = "";

	if (!function)
		function = dwarf_diename(site_function(site)) ?: point->file;
	if (point->returns)
		suffix = "__return";
	else if (point->has_line)
		suffix = arena_printf(arena, "_L%d", point->line);
	return arena_printf(arena, "%s%s",
			    probe_name_from(arena, function, PROBE_MAX_EVENT_NAME - strlen(suffix)),
			    suffix);
}

/* Writing to a name that exists would add a site to someone else's event. */
static struct error *name_event(const struct probe_plan *plan, struct arena *arena,
				const char *stem, struct definition *definition)
{
	const char *group = definition->group, *event = stem;

	for (unsigned number = 1;; number++) {
		bool taken = plan->is_taken && plan->is_taken(group, event);

		if (taken && !plan->rename)
			return error_hint(
				error_new("the event %s:%s already exists", group, event),
				"Delete it with 'mprof probe -d %s:%s', name this one with NAME=, or add -f to number it.",
				group, event);
		if (!taken && !find_event(plan, group, event))
			break;
		event = arena_printf(arena, "%.*s_%u", PROBE_MAX_EVENT_NAME - NUMBER_ROOM, stem,
				     number);
	}
	definition->event = event;
	return NULL;
}

static bool is_ambiguous(const struct probed_binary *probed, const struct symbol *own)
{
	vec_foreach(symbol, &probed->symbols.symbols)
		if (symbol->start != own->start && symbol->name && !strcmp(symbol->name, own->name))
			return true;
	return false;
}

static struct error *locate_in_kernel(struct probed_binary *probed, const struct probe_site *site,
				      const char **location)
{
	const char *name = text_intern_safe(&probed->arena, site->symbol->name);
	u64 start = site->symbol->start;

	if (is_ambiguous(probed, site->symbol)) {
		if (!probed->anchor)
			return error_new(
				"%s has several functions named %s, and no way to tell them apart",
				probed->name, name);
		name = KERNEL_ANCHOR;
		start = probed->anchor;
	}
	*location = arena_printf(&probed->arena, "%s%s%s+%llu", probed->module ?: "",
				 probed->module ? ":" : "", name, site->address - start);
	return NULL;
}

static struct error *locate_in_file(struct probed_binary *probed, const struct probe_site *site,
				    const char **location)
{
	const char *path = probed->binary->key.path;
	u64 offset;

	/* To the kernel, the byte 0xa0 is a blank too. */
	for (const char *at = path; *at; at++)
		if ((u8)*at <= ' ' || *at == '#' || (u8)*at == 0xa0)
			return error_hint(
				error_new("the kernel takes no blank or # in the path %s",
					  text_intern_safe(&probed->arena, path)),
				"Give -x a hard link to it (ln FILE NAME); the probe fires under either name.");
	if (!binary_offset(probed->binary, site->address, &offset))
		return error_new("%s is not in the code of %s", site_name(probed, site), path);
	*location = arena_printf(&probed->arena, "%s:%#llx", path, offset);
	return NULL;
}

static struct error *spell_arguments(struct probed_binary *probed, const struct probe_site *site,
				     field_vec *fields, struct draft_definition *draft)
{
	AUTO_VEC struct buffer text = { 0 }, shape = { 0 };

	vec_foreach(field, fields) {
		struct fetch fetch = { 0 };
		struct error *err = fetch_build(probed, site, &field->argument, &fetch);

		if (err && !field->optional)
			return err;
		if (err || fetch.obstacle) {
			error_free(err);
			draft->missing++;
			continue;
		}
		field->sites_read++;
		buffer_printf(&text, " %s%s%s%s%s", field->name ?: "", field->name ? "=" : "",
			      fetch.text, fetch.type ? ":" : "", fetch.type ?: "");
		buffer_printf(&shape, "%td:%s ", field - fields->items, fetch.type ?: "");
	}
	draft->definition.arguments = text_intern_safe(&probed->arena, buffer_text(&text));
	draft->shape = arena_intern(&probed->arena, buffer_text(&shape));
	return NULL;
}

/* A field that no site can read is an error, unless the user did not ask for it by name. */
static struct error *check_field(struct probed_binary *probed, const struct probe_point *point,
				 const site_vec *sites, const struct event_field *field)
{
	const struct probe_site *site = sites->items;
	struct fetch fetch = { 0 };

	if (field->sites_read == sites->len)
		return NULL;
	if (field->sites_read) {
		log_warning(error_new(
			"'%s' cannot be read at %zu of %zu places; those get an event without it",
			field->argument.expression, sites->len - field->sites_read, sites->len));
		return NULL;
	}
	while (!site_has_dwarf(site) && site < &vec_last(sites))
		site++;

	struct error *err = fetch_build(probed, site, &field->argument, &fetch);

	if (!field->optional)
		return err ?: fetch_explain(probed, site, point, &field->argument, fetch.obstacle);
	log_note("Leaving out '%s', which %s.", field->argument.expression,
		 err ? "is not one number" : obstacle_text(fetch.obstacle));
	error_free(err);
	return NULL;
}

static struct error *define_sites(struct probe_plan *plan, struct probed_binary *probed,
				  const struct probe_spec *spec, const site_vec *sites,
				  field_vec *fields)
{
	const char *stem = spec->event ?: event_stem(&probed->arena, &spec->point, sites->items);
	AUTO(map_free) struct map event_by_shape = { 0 };
	AUTO_VEC VEC(struct draft_definition) drafts = { 0 };

	vec_foreach(site, sites) {
		struct draft_definition draft = {
			{ spec->group ?: group_name(probed),
			  .function = demangle(&probed->arena, site->symbol->name),
			  .where = site_name(probed, site), .returns = spec->point.returns }
		};

		if (probed->user)
			TRY(locate_in_file(probed, site, &draft.definition.location));
		else
			TRY(locate_in_kernel(probed, site, &draft.definition.location));
		TRY(spell_arguments(probed, site, fields, &draft));
		vec_push(&drafts, draft);
	}
	/* The fullest event gets the plain name. */
	vec_sort_by_key(&drafts, missing);
	vec_foreach(draft, &drafts) {
		struct definition *definition = &draft->definition;

		definition->event = map_get_pointer(&event_by_shape, (uintptr_t)draft->shape);
		if (!definition->event)
			TRY(name_event(plan, &probed->arena, stem, definition));
		map_entry(&event_by_shape, (uintptr_t)draft->shape)->pointer =
			(void *)definition->event;
		vec_push(&plan->definitions, *definition);
	}
	return NULL;
}

struct error *plan_add(struct probe_plan *plan, struct probed_binary *probed,
		       const struct probe_spec *spec)
{
	AUTO_VEC site_vec sites = { 0 };
	AUTO_VEC field_vec fields = { 0 };
	bool reads = probe_reads_variables(spec);

	plan->user = probed->user;
	TRY(sites_find(probed, &spec->point, reads, &sites));
	vec_foreach(site, &sites) {
		if (reads && !spec->point.has_offset)
			variables_skip_prologue(probed, site, spec);
		if (site->at_entry && !site_is_inlined(site) &&
		    control_flow_is_loop_head(probed, site))
			log_warning(error_new(
				"%s is the top of a loop, so its probe fires on each pass",
				site_name(probed, site)));
	}
	for (size_t i = 0; i < spec->argument_count; i++) {
		const struct probe_argument *argument = &spec->arguments[i];

		if (argument->kind == ARGUMENT_PARAMS || argument->kind == ARGUMENT_VARS)
			add_variables(&sites, argument->kind == ARGUMENT_VARS, &fields);
		else
			vec_push(&fields, (struct event_field){ *argument });
	}
	name_fields(&probed->arena, &fields);
	TRY(define_sites(plan, probed, spec, &sites, &fields));
	vec_foreach(field, &fields)
		TRY(check_field(probed, &spec->point, &sites, field));
	return NULL;
}
