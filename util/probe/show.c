#include "util/probe/show.h"

#include <fnmatch.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/demangle.h"
#include "util/dwarf/source_path.h"
#include "util/probe/name_match.h"
#include "util/probe/statements.h"
#include "util/probe/types.h"
#include "util/probe/variables.h"

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct error *show_functions(struct probed_binary *probed, const char *pattern, FILE *out)
{
	AUTO_VEC name_vec names = { 0 };

	vec_foreach(symbol, &probed->symbols.symbols) {
		if (!symbol->name || name_is_cold(symbol->name) ||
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
			variables_skip_prologue(probed, site, NULL);
		variables_in_view(site, &variables);
		fprintf(out, "%s, at %s:\n", text_intern_safe(arena, point->text),
			site_name(probed, site));
		vec_foreach(variable, &variables) {
			enum obstacle why = variable_obstacle(probed, site, variable);
			const char *name = text_intern_safe(arena, variable->name);

			if (!why)
				fprintf(out, "    %-24s %s\n", type_name_of(&variable->die, arena),
					name);
			else
				fprintf(out, "    (%s %s)\n", name, obstacle_text(why));
		}
		if (!variables.len)
			fprintf(out, "    (no variables)\n");
	}
	return NULL;
}

static const char *find_source(struct arena *arena, const struct probe_site *site, const char *root)
{
	name_vec roots = { .items = &root, .len = root ? 1 : 0 };
	const char *file = site_file(site), *built = file;
	Dwarf_Die unit;

	if (dwarf_diecu(site->scopes, &unit, NULL, NULL))
		built = source_path_as_built(&unit, file, arena);
	/* Distributions give a relative build directory, which is no part of the source tree. */
	return source_path_find(*built == '/' ? built : file, &roots, arena);
}

static void print_line(int number, bool has_code, const char *text, FILE *out)
{
	AUTO_VEC struct buffer line = { 0 };
	AUTO_FREE char *copy = xstrndup(text, strcspn(text, "\r"));

	if (has_code)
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

/* Prints one function or file. `lines` are those with code. */
static struct error *print_source(struct probed_binary *probed, const struct probe_point *range,
				  const char *root, site_vec *lines, FILE *out)
{
	struct arena *arena = &probed->arena;
	int base = site_line_base(lines->items, range);
	const char *numbers = statements_describe(lines, range, arena);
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
			print_line(line - base, next->line == line, text, out);

		/* A function's closing brace often has no code, so go on to it. */
		bool looks_last =
			*text == '}' || !*text || (line == next->line && strchr(text, '}'));

		if (range->function && line >= vec_last(lines).line && looks_last)
			break;
	}
	return NULL;
}

static bool same_source(const struct probe_site *a, const struct probe_site *b,
			const struct probe_point *range)
{
	return site_line_base(a, range) == site_line_base(b, range) &&
	       !strcmp(site_file(a), site_file(b));
}

struct error *show_lines(struct probed_binary *probed, const struct probe_point *range,
			 const char *source_root, FILE *out)
{
	AUTO_VEC site_vec instances = { 0 }, lines = { 0 };
	const struct probe_site *first = NULL, *other = NULL;

	TRY(sites_find_instances(probed, range, true, &instances));
	vec_foreach(instance, &instances) {
		if (!site_has_dwarf(instance))
			continue;
		if (!first)
			first = instance;

		int base = site_line_base(instance, range);

		if (same_source(first, instance, range))
			statements_find(probed, instance, base + range->line,
					base + range->last_line, &lines);
		else
			other = instance;
	}
	if (!lines.len)
		return error_new("no code starts at %s", range->text);
	if (other)
		log_note("There is another in %s; choose with FUNC@FILE, or a longer path.",
			 site_file(other));
	return print_source(probed, range, source_root, &lines, out);
}
