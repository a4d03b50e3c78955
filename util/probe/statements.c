#include "util/probe/statements.h"

#include <limits.h>

#include "util/base/text.h"
#include "util/dwarf/unit_search.h"
#include "util/probe/instances.h"
#include "util/probe/name_match.h"

/* Where a statement starts. */
struct statement {
	u64 order; /* that of the line table; inlined calls share the last place */
	u64 address;
	int line, column;
	bool repeats; /* the one before has the same line and column, as in a macro */
};

/* The statements of one instance of a function. */
struct statement_search {
	const char *file;
	int own_first, own_last; /* the lines that may be the function's own */
	VEC(struct statement) statements;
};

static bool is_closure(Dwarf_Die *function)
{
	const char *name = dwarf_diename(function) ?: "";

	return starts_with(name, "operator()") || *name == '{';
}

/* A function that starts further down the same file shows that this one has ended by then. */
static void end_before(struct statement_search *search, Dwarf_Die *function)
{
	int line = die_number(function, DW_AT_decl_line, 0);

	if (line > search->own_first && line <= search->own_last && !is_closure(function) &&
	    !strcmp(die_file(function, DW_AT_decl_file), search->file))
		search->own_last = line - 1;
}

/* DWARF does not say where a function ends, and inlining mixes its lines with those of others. */
static void find_last_line(struct statement_search *search, Dwarf_Die *compiled)
{
	struct die_walk walk;

	end_before(search, compiled);
	for (Dwarf_Die *die = die_walk_first(&walk, compiled); die; die = die_walk_next(&walk)) {
		walk.enter =
			dwarf_tag(die) == DW_TAG_inlined_subroutine || tag_is_block(dwarf_tag(die));
		if (walk.enter)
			end_before(search, die);
	}
}

static void add_statement(struct statement_search *search, const char *file,
			  struct statement statement)
{
	if (statement.line >= search->own_first && !strcmp(file, search->file))
		vec_push(&search->statements, statement);
}

/* A line may have no code but a call that was inlined. */
static void add_calls(struct statement_search *search, Dwarf_Die *function)
{
	struct die_walk walk;

	for (Dwarf_Die *die = die_walk_first(&walk, function); die; die = die_walk_next(&walk)) {
		struct statement call = { .order = UINT64_MAX };

		if (dwarf_tag(die) == DW_TAG_inlined_subroutine && die_entry(die, &call.address)) {
			call.line = die_number(die, DW_AT_call_line, 0);
			add_statement(search, die_file(die, DW_AT_call_file), call);
		}
		walk.enter = tag_is_block(dwarf_tag(die));
	}
}

static void add_rows(struct statement_search *search, const struct line_table *table, u64 start,
		     u64 end)
{
	for (size_t i = line_table_count_below(table, start); i < table->count; i++) {
		struct line_row row = line_table_row(table, i);

		if (row.address >= end)
			break;
		if (row.starts_statement)
			add_statement(search, row.file,
				      (struct statement){ i, row.address, row.line, row.column });
	}
}

static void collect_statements(struct statement_search *search, const struct probe_site *instance)
{
	struct line_table table = line_table_of(instance->scopes);
	struct die_range range = { 0 };

	add_calls(search, site_function(instance));
	add_rows(search, &table, instance->address, instance->address + 1);
	/* An inlined statement that takes no instruction is marked just past the call's code. */
	while (die_next_range(site_function(instance), &range))
		add_rows(search, &table, range.start,
			 range.end + (site_is_inlined(instance) ? 1 : 0));
	vec_sort_by_key(&search->statements, order);
}

static void mark_repeats(struct statement_search *search)
{
	const struct statement *before = NULL;

	vec_foreach(statement, &search->statements) {
		if (statement->line > search->own_last)
			continue;
		/* Two with one order are calls, or one row that was collected twice. */
		statement->repeats = before && before->order != statement->order &&
				     before->line == statement->line &&
				     before->column == statement->column;
		before = statement;
	}
}

/* Optimizing GCC marks each copy of a statement once. Others mark every return to its line. */
static bool marks_statements(const struct probe_site *site)
{
	Dwarf_Die unit;

	if (!dwarf_diecu(site->scopes, &unit, NULL, NULL))
		return false;

	const char *producer = die_string(&unit, DW_AT_producer) ?: "";
	const char *last_level = NULL;

	for (const char *at = strstr(producer, " -O"); at; at = strstr(at + 1, " -O"))
		last_level = at;
	return starts_with(producer, "GNU ") && last_level && !starts_with(last_level, " -O0");
}

/* Where a line begins: at every copy of its first statement if those are known, else once. */
static void choose_starts(const struct statement_search *search, const struct probe_site *instance,
			  int line, u64_vec *addresses)
{
	const struct statement *earliest = NULL;
	bool copies = marks_statements(instance);
	int column = INT_MAX;
	u64 entry = 0;

	/* Distances from the entry wrap around, so a cold part that lies below it comes last. */
	die_entry(instance->scopes, &entry);
	vec_foreach(statement, &search->statements) {
		if (statement->line != line)
			continue;
		if (!earliest || statement->address - entry < earliest->address - entry)
			earliest = statement;
		if (statement->column)
			column = MIN(column, statement->column);
		copies &= !statement->repeats;
	}
	vec_foreach(statement, &search->statements)
		if (copies && statement->line == line && statement->column == column)
			vec_push(addresses, statement->address);
	if (earliest && !addresses->len)
		vec_push(addresses, earliest->address);
}

static void add_line(struct probed_binary *probed, const struct statement_search *search,
		     const struct probe_site *instance, int line, site_vec *sites)
{
	AUTO_VEC u64_vec addresses = { 0 };
	bool at_entry = instance->at_entry && line == search->own_first;

	if (at_entry)
		vec_push(&addresses, instance->address);
	else
		choose_starts(search, instance, line, &addresses);
	vec_foreach(address, &addresses) {
		struct probe_site site = *instance;

		site.line = line;
		site.address = *address;
		site.symbol = symtab_find(&probed->by_address, *address);
		site.at_entry = at_entry;
		site_add_inner_scopes(probed, &site, false);
		if (site.symbol)
			vec_push(sites, site);
	}
}

void statements_find(struct probed_binary *probed, const struct probe_site *instance, int first,
		     int last, site_vec *sites)
{
	struct statement_search search = { site_file(instance),
					   die_source_line(site_function(instance)), INT_MAX };
	AUTO(map_free) struct map lines = { 0 };

	if (search.own_first > last)
		return;
	collect_statements(&search, instance);
	if (instance->at_entry && search.own_first >= first)
		map_entry(&lines, search.own_first)->value = true;
	vec_foreach(statement, &search.statements)
		if (statement->line >= first && statement->line <= last)
			map_entry(&lines, statement->line)->value = true;
	if (lines.len)
		find_last_line(&search, instance->scopes);
	mark_repeats(&search);
	map_foreach(line, &lines)
		if ((int)line->key <= search.own_last)
			add_line(probed, &search, instance, line->key, sites);
	vec_free(&search.statements);
}

/* Makes the site one in the innermost function around its address, inlined or not. */
static bool find_innermost_function(struct probed_binary *probed, struct probe_site *site)
{
	site->symbol = symtab_find(&probed->by_address, site->address);
	if (site->symbol)
		site_add_function(probed, site);
	if (!site_has_dwarf(site))
		return false;
	site_add_inner_scopes(probed, site, true);
	while (tag_is_block(dwarf_tag(&site->scopes[site->scope_count - 1])))
		site->scope_count--;
	site->function = site->scope_count - 1;
	return true;
}

/* `done` has the instances whose sites have been added, since several rows may be in one. */
static void add_included(struct probed_binary *probed, const struct line_row *row, struct map *done,
			 site_vec *sites)
{
	struct probe_site instance = { row->address };
	struct statement_search search = { row->file, 0, INT_MAX };
	size_t first_new = sites->len;

	if (!find_innermost_function(probed, &instance) || !strcmp(site_file(&instance), row->file))
		return;

	struct map_entry *seen = map_entry(done, (uintptr_t)site_function(&instance)->addr);

	if (seen->value)
		return;
	seen->value = true;
	collect_statements(&search, &instance);
	mark_repeats(&search);
	add_line(probed, &search, &instance, row->line, sites);
	vec_free(&search.statements);
	/* The line is not one of the function's file. */
	for (size_t i = first_new; i < sites->len; i++)
		sites->items[i].line = 0;
}

void statements_find_included(struct probed_binary *probed, const struct probe_point *point,
			      site_vec *sites)
{
	AUTO(map_free) struct map done = { 0 };
	AUTO_VEC die_vec units = { 0 };

	units_with_file(probed->dwarf, point->file, &units);
	vec_foreach(unit, &units) {
		struct line_table table = line_table_of(unit);

		for (size_t i = 0; i < table.count; i++) {
			struct line_row row = line_table_row(&table, i);

			if (row.starts_statement && row.line == point->line &&
			    source_path_matches(row.file, point->file))
				add_included(probed, &row, &done, sites);
		}
	}
}

bool statements_find_prologue_end(const struct probe_site *site, struct prologue_end *end)
{
	struct line_table table = line_table_of(site->scopes);
	bool guessed = false;

	for (size_t i = line_table_count_below(&table, site->address); i < table.count; i++) {
		struct line_row row = line_table_row(&table, i);

		if (!site_symbol_holds(site, row.address))
			break;
		if (row.ends_prologue) {
			*end = (struct prologue_end){ row.address, .marked = true };
			return true;
		}
		if (!guessed && row.starts_statement && row.address > site->address) {
			*end = (struct prologue_end){ row.address };
			guessed = true;
		}
	}
	return guessed;
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(((const struct probe_site *)a)->line, ((const struct probe_site *)b)->line);
}

const char *statements_describe(site_vec *sites, const struct probe_point *point,
				struct arena *arena)
{
	AUTO_VEC struct buffer text = { 0 };
	int base = site_line_base(sites->items, point);

	vec_sort(sites, compare_lines);
	for (size_t i = 0; i < sites->len; i++) {
		int first = sites->items[i].line;

		while (i + 1 < sites->len && sites->items[i + 1].line - 1 <= sites->items[i].line)
			i++;
		buffer_printf(&text, "%s%d", text.len ? ", " : "", first - base);
		if (sites->items[i].line > first)
			buffer_printf(&text, "-%d", sites->items[i].line - base);
	}
	return arena_intern(arena, buffer_text(&text));
}
