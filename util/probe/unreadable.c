/* The messages for a value that a probe cannot read. */
#include <limits.h>

#include "util/base/text.h"
#include "util/probe/fetch.h"
#include "util/probe/statements.h"
#include "util/probe/variables.h"

const char *obstacle_text(enum obstacle obstacle)
{
	static const char *const texts[] = {
		[OBSTACLE_NOT_IN_SCOPE] = "is not in scope",
		[OBSTACLE_OPTIMIZED_OUT] = "is optimized out",
		[OBSTACLE_NEEDS_PROLOGUE] = "has not been stored yet",
		[OBSTACLE_NO_VALUE_YET] = "has no value yet",
		[OBSTACLE_RETURNED] = "is gone once the function has returned",
		[OBSTACLE_COMPUTED] =
			"is not stored but computed, in a way that probes cannot follow",
		[OBSTACLE_SPLIT] = "is split between several places",
		[OBSTACLE_NOT_IN_MEMORY] = "is not in memory",
		[OBSTACLE_FLOAT_REGISTER] =
			"is in a floating-point or vector register, which probes cannot read",
		[OBSTACLE_NO_CFI] = "is in a stack frame that has no call frame information",
		[OBSTACLE_THREAD_LOCAL] = "is thread-local, which probes cannot read",
		[OBSTACLE_PER_CPU] = "has a copy for each CPU, which probes cannot find",
		[OBSTACLE_OTHER_LIBRARY] = "belongs to another library",
		[OBSTACLE_NO_SYMBOL] = "has no symbol",
		[OBSTACLE_AMBIGUOUS_SYMBOL] =
			"shares its name with another symbol, which the kernel might read instead",
	};

	assert(obstacle < ARRAY_SIZE(texts) && texts[obstacle]);
	return texts[obstacle];
}

static bool is_readable(struct probed_binary *probed, struct probe_site *site,
			const struct probe_argument *argument)
{
	struct probe_variable variable;
	struct fetch fetch;

	variables_skip_prologue(probed, site, NULL);
	if (!variable_find_local(site, argument->variable, &variable))
		return false;

	AUTO(error_drop) struct error *err = fetch_build(probed, site, argument, &fetch);

	return !err && !fetch.obstacle;
}

/* The lines of the site's function where the argument can be read, numbered as they are typed. */
static const char *lines_with(struct probed_binary *probed, const struct probe_site *site,
			      const struct probe_point *point,
			      const struct probe_argument *argument)
{
	AUTO_VEC site_vec lines = { 0 }, good = { 0 };
	struct probe_site instance = { .scopes = site->scopes,
				       .scope_count = site->function + 1,
				       .function = site->function,
				       .at_entry = true };

	die_entry(site_function(site), &instance.address);
	statements_find(probed, &instance, 0, INT_MAX, &lines);
	vec_foreach(line, &lines)
		if (is_readable(probed, line, argument))
			vec_push(&good, *line);
	if (!good.len)
		return NULL;

	const char *list = statements_describe(&good, point, &probed->arena);
	int first = good.items[0].line;

	return arena_printf(&probed->arena, "%s %s (as in %s:%d)",
			    vec_last(&good).line > first ? "lines" : "line", list,
			    point->function ?: point->file, first - site_line_base(site, point));
}

static void add_other_variables(struct error *err, struct probed_binary *probed,
				struct probe_site site, const struct probe_point *point,
				const char *except)
{
	AUTO_VEC variable_vec variables = { 0 };
	AUTO_VEC struct buffer available = { 0 }, others = { 0 };

	if (!point->has_offset)
		variables_skip_prologue(probed, &site, NULL);
	variables_in_view(&site, &variables);
	vec_foreach(variable, &variables) {
		struct buffer *list =
			variable_obstacle(probed, &site, variable) ? &others : &available;

		if (strcmp(variable->name, except))
			buffer_printf(list, "%s%s", list->len ? ", " : "",
				      text_intern_safe(&probed->arena, variable->name));
	}
	error_hint(err, "Available there: %s.", available.len ? buffer_text(&available) : "none");
	if (others.len)
		error_hint(err, "In scope, but with no value to read there: %s.",
			   buffer_text(&others));
}

struct error *fetch_explain(struct probed_binary *probed, const struct probe_site *site,
			    const struct probe_point *point, const struct probe_argument *argument,
			    enum obstacle obstacle)
{
	bool exists = obstacle != OBSTACLE_NOT_IN_SCOPE;
	const char *name = exists ? argument->expression : argument->variable;
	const char *lines = site_has_dwarf(site) ? lines_with(probed, site, point, argument) : NULL;
	struct error *err;

	if (exists)
		err = error_new("cannot read '%s' at %s: it %s", name, point->text,
				obstacle_text(obstacle));
	else if (lines)
		err = error_new("'%s' is not in scope at %s", name, point->text);
	else
		err = error_new("there is no variable '%s' at %s", name, point->text);
	add_other_variables(err, probed, *site, point, argument->variable);
	if (lines)
		error_hint(err, "'%s' can be read at %s.", name, lines);
	else if (obstacle == OBSTACLE_OPTIMIZED_OUT)
		error_hint(err, "No other line of the function keeps it either.");
	return err;
}
