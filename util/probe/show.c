#include "util/probe/show.h"

#include <fnmatch.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/demangle.h"
#include "util/probe/lines.h"
#include "util/probe/variables.h"

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct error *show_functions(struct probed_binary *probed, const char *pattern, FILE *out)
{
	AUTO_VEC name_vec names = { 0 };

	vec_foreach(symbol, &probed->symbols.symbols) {
		if (!symbol->name || strstr(symbol->name, ".cold") ||
		    probed_binary_is_freed(probed, symbol->start))
			continue;

		const char *name = demangle(&probed->arena, symbol->name);

		if (!fnmatch(pattern, name, 0))
			vec_push(&names, name);
	}
	if (!names.len)
		return error_new("no function in %s matches '%s'", probed->name, pattern);
	vec_sort(&names, compare_names);
	vec_foreach(name, &names)
		if (name == names.items || name[-1] != *name)
			fprintf(out, "%s\n", *name);
	return NULL;
}

struct error *show_variables(struct probed_binary *probed, const struct probe_point *point,
			     FILE *out)
{
	AUTO_VEC site_vec sites = { 0 };
	struct arena *arena = &probed->arena;

	TRY(sites_find(probed, point, true, &sites));
	vec_foreach(site, &sites) {
		AUTO_VEC variable_vec variables = { 0 };

		if (!point->has_offset)
			variables_settle(probed, site, NULL);
		variables_in_view(site, &variables);
		fprintf(out, "%s, at %s:\n", text_intern_safe(arena, point->text),
			site_name(probed, site));
		vec_foreach(variable, &variables) {
			const char *why = variable_trouble(probed, site, variable);
			const char *name = text_intern_safe(arena, variable->name);

			if (!why)
				fprintf(out, "    %-24s %s\n", die_type_name(&variable->die, arena),
					name);
			else
				fprintf(out, "    (%s %s)\n", name, why);
		}
		if (!variables.len)
			fprintf(out, "    (no variables)\n");
	}
	return NULL;
}

/* Under a root, the longest tail of the path that exists is taken. */
static const char *find_source(struct arena *arena, const struct probe_site *site, const char *root)
{
	const char *path = die_source_file(site_function(site)), *directory = NULL;
	Dwarf_Die unit;

	for (const char *tail = path; root && *tail; tail = strchrnul(tail + 1, '/')) {
		const char *candidate = arena_printf(arena, "%s/%s", root, tail + (*tail == '/'));

		if (!access(candidate, R_OK))
			return candidate;
	}
	if (*path != '/' && dwarf_diecu(site->scopes, &unit, NULL, NULL))
		directory = die_string(&unit, DW_AT_comp_dir);
	return directory && *directory == '/' ? arena_printf(arena, "%s/%s", directory, path)
					      : path;
}

static void print_line(int number, const char *text, FILE *out)
{
	AUTO_VEC struct buffer line = { 0 };
	AUTO_FREE char *copy = xstrndup(text, strcspn(text, "\r"));

	if (number >= 0)
		buffer_printf(&line, "%6d  ", number);
	else if (*copy)
		buffer_fill(&line, ' ', 8);
	for (char *rest = copy; rest;) {
		text_add_safe(&line, strsep(&rest, "\t"));
		if (rest)
			vec_push(&line, '\t');
	}
	fprintf(out, "%s\n", buffer_text(&line));
}

/* Prints one function or file. `lines` are those with code, in order. */
static struct error *print_source(struct probed_binary *probed, const struct probe_point *range,
				  const char *root, site_vec *lines, FILE *out)
{
	struct arena *arena = &probed->arena;
	int base = range->function ? site_first_line(lines->items) : 0;
	const char *numbers = lines_describe(arena, lines, base);
	const char *path = find_source(arena, lines->items, root);
	AUTO_VEC struct buffer source = { 0 };
	struct error *err = file_read(path, &source);
	const struct probe_site *next = lines->items;
	char *rest = buffer_text(&source);

	if (err)
		return error_hint(error_hint(err, "Name the source tree with -s DIR."),
				  "Lines that can be probed: %s", numbers);
	fprintf(out, "<%s%s%s:%d>\n", text_intern_safe(arena, range->function ?: ""),
		range->function ? "@" : "", text_intern_safe(arena, path), range->line);
	for (int line = 1; rest && *rest && line - base <= range->last_line; line++) {
		const char *text = strsep(&rest, "\n");

		while (next < &vec_last(lines) && next->line < line)
			next++;
		if (line - base >= range->line)
			print_line(next->line == line ? line - base : -1, text, out);
		/* The closing brace often has no code, so go on to it. */
		if (range->function && line >= vec_last(lines).line &&
		    (*text == '}' || !*text || (line == next->line && strchr(text, '}'))))
			break;
	}
	return NULL;
}

static bool same_source(const struct probe_site *a, const struct probe_site *b, bool by_function)
{
	return (!by_function || site_first_line(a) == site_first_line(b)) &&
	       !strcmp(die_source_file(site_function(a)), die_source_file(site_function(b)));
}

struct error *show_lines(struct probed_binary *probed, const struct probe_point *range,
			 const char *source_root, FILE *out)
{
	AUTO_VEC site_vec instances = { 0 }, lines = { 0 };
	const struct probe_site *first = NULL, *other = NULL;

	TRY(sites_find_instances(probed, range, true, &instances));
	vec_foreach(instance, &instances) {
		if (!instance->depth)
			continue;
		first = first ?: instance;

		int base = range->function ? site_first_line(instance) : 0;

		if (same_source(first, instance, range->function))
			lines_find(probed, instance, base + range->line, base + range->last_line,
				   &lines);
		else
			other = instance;
	}
	if (!lines.len)
		return error_new("no code starts at %s", range->text);
	if (other)
		log_note("There is another in %s; choose with FUNC@FILE, or a longer path.",
			 die_source_file(site_function(other)));
	return print_source(probed, range, source_root, &lines, out);
}
