#include "util/probe/sites.h"

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/demangle.h"
#include "util/probe/control_flow.h"
#include "util/probe/instances.h"
#include "util/probe/name_match.h"
#include "util/probe/statements.h"

enum {
	NEARBY_LINES = 20
};

const char *site_name(struct probed_binary *probed, const struct probe_site *site)
{
	return arena_printf(&probed->arena, "%s+%llu", demangle(&probed->arena, site->symbol->name),
			    site->address - site->symbol->start);
}

/*
 * Whether a symbol is an instance of a function. Versions (NAME@V1) and whole copies (NAME.isra.0)
 * are, but not the pieces that the compiler splits off. `stem` saves demangling most symbols.
 */
static bool symbol_is(struct probed_binary *probed, const char *symbol, const char *function,
		      const char *stem)
{
	bool matches;

	if (starts_with(symbol, function)) {
		char next = symbol[strlen(function)];

		if (!next || next == '@')
			return true;
		matches = next == '.';
	} else {
		matches = probed->user && *symbol == '_' && strstr(symbol, stem) &&
			  name_matches(demangle(&probed->arena, symbol), function);
	}
	return matches && !name_is_cold(symbol) && !name_is_part(symbol);
}

static struct error *add_symbols(struct probed_binary *probed, const char *function,
				 site_vec *sites)
{
	const char *name = unqualified(function);
	/* What a mangled name must contain; operators and destructors are spelt in code. */
	const char *stem = starts_with(name, "operator") || *name == '~'
				   ? ""
				   : arena_strndup(&probed->arena, name, strcspn(name, "<["));

	vec_foreach(symbol, &probed->symbols.symbols) {
		if (!symbol->name || !symbol_is(probed, symbol->name, function, stem))
			continue;
		if (symbol->resolver)
			return error_hint(
				error_new(
					"%s only chooses an implementation, once, as %s is loaded",
					function, probed->name),
				"Probe the implementation. With the debug package installed, -F '*%s*' lists them.",
				function);
		vec_push(sites, (struct probe_site){ symbol->start, symbol, .at_entry = true });
	}
	return NULL;
}

/* At one address the best comes first: an entry, and then the one with the most scopes. */
static int compare_sites(const void *left, const void *right)
{
	const struct probe_site *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (a->at_entry != b->at_entry)
		return COMPARE(b->at_entry, a->at_entry);
	return COMPARE(b->scope_count, a->scope_count);
}

static void drop_duplicates(site_vec *sites)
{
	size_t kept = 0;

	vec_sort(sites, compare_sites);
	vec_foreach(site, sites) {
		struct probe_site *last = kept ? &sites->items[kept - 1] : NULL;

		if (!last || last->address != site->address)
			sites->items[kept++] = *site;
		else if (!site_has_dwarf(site))
			last->symbol = site->symbol; /* the alias that the user typed */
	}
	sites->len = kept;
}

#define keep_sites_if(sites, site, condition)                      \
	do {                                                       \
		size_t kept_ = 0;                                  \
		vec_foreach(site, sites)                           \
			if (condition)                             \
				(sites)->items[kept_++] = *(site); \
		(sites)->len = kept_;                              \
	} while (0)

static struct error *explain_no_function(struct probed_binary *probed,
					 const struct probe_point *point)
{
	AUTO_VEC name_vec names = { 0 };

	if (!point->function)
		return error_hint(
			error_new("%s has no code from a file %s", probed->name, point->file),
			"If that is a function with a dot in its name, write FUNC@FILE:LINE.");
	if (point->file)
		return error_new("%s has no function %s in a file %s", probed->name,
				 point->function, point->file);

	struct error *err = error_new("%s has no function %s", probed->name, point->function);
	const char *module;

	if (!probed->user && probed_binary_find_elsewhere(probed, point->function, &module)) {
		if (module)
			return error_hint(err, "It is in a module: add -m %s.", module);
		return error_hint(err, "It is in the kernel itself: leave -m out.");
	}
	vec_foreach(symbol, &probed->symbols.symbols)
		if (symbol->name)
			vec_push(&names, symbol->name);

	const char *nearest = text_nearest(point->function, names.items, names.len);

	if (nearest)
		error_hint(err, "Did you mean '%s'?", demangle(&probed->arena, nearest));
	error_hint(err, "-F lists the functions.%s",
		   probed->user ? " For one in a shared library, give -x the library."
				: " For a function in a program, add -x FILE.");
	if (!probed->dwarf) {
		AUTO(error_drop) struct error *why = probed_binary_explain_no_dwarf(probed);

		error_hint(err, "If it was inlined, only debug information can find it, but %s.",
			   why->message);
		if (why->hint)
			error_hint(err, "%s", why->hint);
	}
	return err;
}

struct error *sites_find_instances(struct probed_binary *probed, const struct probe_point *point,
				   bool with_scopes, site_vec *sites)
{
	if (probed->dwarf)
		instances_find(probed, point, sites);
	vec_foreach(site, sites)
		control_flow_find_entry(probed, site);
	if (!point->file)
		TRY(add_symbols(probed, point->function, sites));
	/* Different functions of a file may well start together, one inlined in the other. */
	if (point->function)
		drop_duplicates(sites);
	if (!sites->len)
		return explain_no_function(probed, point);
	keep_sites_if(sites, site, !probed_binary_is_freed(probed, site->address));
	if (!sites->len)
		return error_new("%s runs only while the kernel boots, and is then freed",
				 point->function ?: point->file);
	if (!with_scopes)
		return NULL;
	vec_foreach(site, sites)
		site_add_function(probed, site);
	vec_foreach(site, sites)
		if (site_has_dwarf(site))
			return NULL;
	return error_hint(
		error_new("the debug information does not describe %s", point->function),
		"It may be written in assembly, built without -g, or its .dwo file lost.");
}

static void find_lines(struct probed_binary *probed, const struct probe_point *point,
		       const site_vec *instances, int margin, site_vec *sites)
{
	vec_foreach(instance, instances) {
		if (!site_has_dwarf(instance))
			continue;

		int line = site_line_base(instance, point) + point->line;

		statements_find(probed, instance, line - margin, line + margin, sites);
	}
}

static struct error *move_to_line(struct probed_binary *probed, const struct probe_point *point,
				  site_vec *sites)
{
	AUTO_VEC site_vec instances = *sites;

	*sites = (site_vec){ 0 };
	find_lines(probed, point, &instances, 0, sites);
	drop_duplicates(sites);
	if (sites->len)
		return NULL;

	struct error *err = error_new("no code starts at %s", point->text);

	find_lines(probed, point, &instances, NEARBY_LINES, sites);
	if (sites->len)
		error_hint(err, "Nearby lines that can be probed: %s",
			   statements_describe(sites, point, &probed->arena));
	return error_hint(err, "%s-L %s shows the lines.",
			  point->function ? "Lines count from 0, at the function's name; " : "",
			  point->function ?: point->file);
}

static struct error *find_line(struct probed_binary *probed, const struct probe_point *point,
			       site_vec *sites)
{
	struct error *err = sites_find_instances(probed, point, true, sites);

	if (!err)
		err = move_to_line(probed, point, sites);
	if (!err || point->function || !probed->dwarf)
		return err;
	/* No function of the file has the line, but one of another file may include it. */
	sites->len = 0;
	statements_find_included(probed, point, sites);
	drop_duplicates(sites);
	keep_sites_if(sites, site, !probed_binary_is_freed(probed, site->address));
	if (!sites->len)
		return err;
	error_free(err);
	return NULL;
}

static struct error *move_to_offset(struct probed_binary *probed, const struct probe_point *point,
				    site_vec *sites)
{
	struct probe_site *site = sites->items;

	if (sites->len > 1)
		return error_hint(error_new("an offset is ambiguous: there are %zu copies of %s",
					    sites->len, point->function),
				  "Name one by its symbol or as FUNC@FILE, or probe a line.");
	if (point->offset >= site->symbol->size)
		return error_new("%s is past the end of the function, which has %u bytes",
				 point->text, site->symbol->size);
	site->address += point->offset;
	site->at_entry = !point->offset;
	site_add_inner_scopes(probed, site, true);
	return control_flow_check_boundary(probed, site);
}

struct error *sites_find(struct probed_binary *probed, const struct probe_point *point,
			 bool with_scopes, site_vec *sites)
{
	if (point->has_line)
		return find_line(probed, point, sites);
	TRY(sites_find_instances(probed, point, with_scopes, sites));

	const struct probe_site first = sites->items[0];

	keep_sites_if(sites, site, site->at_entry);
	/* There may be only a split-off part, if its head was optimized to nothing. */
	if (!sites->len)
		vec_push(sites, first);
	if (!point->returns && !point->has_offset)
		return NULL;

	size_t instances = sites->len;

	keep_sites_if(sites, site, !site_is_inlined(site));
	if (!sites->len)
		return error_hint(error_new("%s is always inlined, so it has no %s",
					    point->function,
					    point->returns ? "return to probe" : "offsets"),
				  "Probe one of its lines (see -L %s), or a caller such as %s.",
				  point->function, demangle(&probed->arena, first.symbol->name));
	if (point->has_offset)
		return move_to_offset(probed, point, sites);
	if (sites->len < instances)
		log_warning(
			error_new("%s is also inlined in %zu place(s), where it does not return",
				  point->function, instances - sites->len));
	vec_foreach(site, sites)
		site->at_return = true;
	return NULL;
}
