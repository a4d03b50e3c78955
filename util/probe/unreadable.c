#include "util/probe/unreadable.h"

#include <limits.h>

#include "util/base/text.h"
#include "util/probe/fetch.h"
#include "util/probe/lines.h"
#include "util/probe/variables.h"

static bool is_readable(struct probed_binary *probed, struct probe_site *site,
			const struct probe_argument *argument)
{
	struct fetch fetch = { 0 };

	variables_settle(probed, site, NULL);
	if (variable_find_local(site, argument->variable, &(struct probe_variable){ 0 }))
		error_free(fetch_build(probed, site, argument, &fetch));
	return fetch.text;
}

/* The lines of the site's function where the argument can be read, numbered as they are typed. */
static const char *lines_with(struct probed_binary *probed, const struct probe_site *site,
			      const struct probe_point *point,
			      const struct probe_argument *argument)
{
	AUTO_VEC site_vec lines = { 0 }, good = { 0 };
	struct probe_site instance = { .scopes = site->scopes,
				       .depth = site->function + 1,
				       .function = site->function,
				       .at_entry = true };

	die_entry(site_function(site), &instance.address);
	lines_find(probed, &instance, 0, INT_MAX, &lines);
	vec_foreach(line, &lines)
		if (is_readable(probed, line, argument))
			vec_push(&good, *line);
	if (!good.len)
		return NULL;

	int base = point->function ? site_first_line(site) : 0;
	const char *list = lines_describe(&probed->arena, &good, base);

	return arena_printf(&probed->arena, "%s %s (as in %s:%d)",
			    strpbrk(list, ",-") ? "lines" : "line", list,
			    point->function ?: point->file, good.items[0].line - base);
}

static void add_other_variables(struct error *err, struct probed_binary *probed,
				struct probe_site site, const struct probe_point *point,
				const char *except)
{
	AUTO_VEC variable_vec variables = { 0 };
	AUTO_VEC struct buffer available = { 0 }, others = { 0 };

	if (!point->has_offset)
		variables_settle(probed, &site, NULL);
	variables_in_view(&site, &variables);
	vec_foreach(variable, &variables) {
		struct buffer *list =
			variable_trouble(probed, &site, variable) ? &others : &available;

		if (strcmp(variable->name, except))
			buffer_printf(list, "%s%s", list->len ? ", " : "",
				      text_intern_safe(&probed->arena, variable->name));
	}
	error_hint(err, "Available there: %s.", available.len ? buffer_text(&available) : "none");
	if (others.len)
		error_hint(err, "In scope, but with no value to read there: %s.",
			   buffer_text(&others));
}

struct error *unreadable_explain(struct probed_binary *probed, const struct probe_site *site,
				 const struct probe_point *point,
				 const struct probe_argument *argument, const char *why)
{
	const char *name = why ? argument->expression : argument->variable;
	const char *lines = site->depth ? lines_with(probed, site, point, argument) : NULL;
	struct error *err =
		why     ? error_new("cannot read '%s' at %s: it %s", name, point->text, why)
		: lines ? error_new("'%s' is not in scope at %s", name, point->text)
			: error_new("there is no variable '%s' at %s", name, point->text);

	add_other_variables(err, probed, *site, point, argument->variable);
	if (lines)
		return error_hint(err, "'%s' can be read at %s.", name, lines);
	return why == place_optimized_out
		       ? error_hint(err, "No other line of the function keeps it either.")
		       : err;
}
