#include "util/probe/lines.h"

#include <limits.h>

#include "util/base/text.h"
#include "util/probe/naming.h"
#include "util/probe/scopes.h"
#include "util/probe/units.h"

struct table {
	Dwarf_Lines *rows; /* sorted by address */
	size_t count;
};

struct row {
	Dwarf_Addr address;
	int line, column;
	const char *file;
	bool statement, ends_prologue;
};

static struct table table_of(const struct probe_site *site)
{
	struct table table = { 0 };
	Dwarf_Die unit;

	if (!dwarf_diecu(site->scopes, &unit, NULL, NULL) ||
	    dwarf_getsrclines(&unit, &table.rows, &table.count))
		table.count = 0;
	return table;
}

static struct row row_at(const struct table *table, size_t index)
{
	Dwarf_Line *line = dwarf_onesrcline(table->rows, index);
	struct row row = { .file = dwarf_linesrc(line, NULL, NULL) ?: "" };
	bool ends = false;

	dwarf_lineaddr(line, &row.address);
	dwarf_lineno(line, &row.line);
	dwarf_linecol(line, &row.column);
	dwarf_linebeginstatement(line, &row.statement);
	dwarf_lineprologueend(line, &row.ends_prologue);
	dwarf_lineendsequence(line, &ends);
	row.statement &= !ends;
	return row;
}

static size_t rows_before(const struct table *table, u64 address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (row_at(table, middle).address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Where a statement of the function starts. */
struct start {
	u64 order; /* in the line table; past it for a call that has no row */
	u64 address;
	int line, column;
	bool repeats; /* the statement before is at the same spot, as in a macro */
};

struct line_search {
	const char *file;
	int own_first, own_last;
	VEC(struct start) starts;
};

static bool is_closure(Dwarf_Die *function)
{
	const char *name = dwarf_diename(function) ?: "";

	return starts_with(name, "operator()") || *name == '{';
}

/* DWARF does not say where a function ends, and inlining mixes its lines with those of others. */
static void find_last_line(struct line_search *search, Dwarf_Die *scope, unsigned depth)
{
	int line = die_number(scope, DW_AT_decl_line, 0);

	if (line > search->own_first && line <= search->own_last && !is_closure(scope) &&
	    !strcmp(die_file(scope, DW_AT_decl_file), search->file))
		search->own_last = line - 1;
	die_foreach_child(die, scope)
		if (depth < DIE_MAX_DEPTH && (dwarf_tag(&die) == DW_TAG_inlined_subroutine ||
					      dwarf_tag(&die) == DW_TAG_lexical_block))
			find_last_line(search, &die, depth + 1);
}

static void add_start(struct line_search *search, const char *file, struct start start)
{
	if (start.line >= search->own_first && !strcmp(file, search->file))
		vec_push(&search->starts, start);
}

/* A line may have no code but a call that was inlined. */
static void add_calls(struct line_search *search, Dwarf_Die *scope, unsigned depth)
{
	die_foreach_child(die, scope) {
		struct start call = { UINT64_MAX };

		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine &&
		    die_entry(&die, &call.address)) {
			call.line = die_number(&die, DW_AT_call_line, 0);
			add_start(search, die_file(&die, DW_AT_call_file), call);
		} else if (dwarf_tag(&die) == DW_TAG_lexical_block && depth < DIE_MAX_DEPTH) {
			add_calls(search, &die, depth + 1);
		}
	}
}

static void add_rows(struct line_search *search, const struct table *table, u64 start, u64 end)
{
	for (size_t i = rows_before(table, start); i < table->count; i++) {
		struct row row = row_at(table, i);

		if (row.address >= end)
			break;
		if (row.statement)
			add_start(search, row.file,
				  (struct start){ i, row.address, row.line, row.column });
	}
}

static void collect_starts(struct line_search *search, const struct probe_site *instance)
{
	struct table table = table_of(instance);
	Dwarf_Addr base, start, end;

	add_calls(search, site_function(instance), 0);
	add_rows(search, &table, instance->address, instance->address + 1);
	/* An inlined statement that takes no instruction is marked just past the call's code. */
	for (ptrdiff_t at = 0;
	     (at = dwarf_ranges(site_function(instance), at, &base, &start, &end)) > 0;)
		add_rows(search, &table, start, end + (instance->function > 0));
	vec_sort_by_key(&search->starts, order);
}

static void mark_repeats(struct line_search *search)
{
	const struct start *before = NULL;

	vec_foreach(start, &search->starts) {
		if (start->line > search->own_last)
			continue;
		start->repeats = before && before->order != start->order &&
				 before->line == start->line && before->column == start->column;
		before = start;
	}
}

/* Optimizing GCC marks each copy of a statement once. Others mark every return to its line. */
static bool marks_statements(const struct probe_site *site)
{
	Dwarf_Die unit;
	const char *producer = dwarf_diecu(site->scopes, &unit, NULL, NULL)
				       ? die_string(&unit, DW_AT_producer)
				       : NULL;
	const char *level = NULL;

	for (const char *at = producer; at && (at = strstr(at, " -O")); at++)
		level = at;
	return level && starts_with(producer, "GNU ") && !starts_with(level, " -O0");
}

/* Where a line begins: at every copy of its first statement if those are known, else once. */
static void choose_starts(const struct line_search *search, const struct probe_site *instance,
			  int line, u64_vec *addresses)
{
	const struct start *earliest = NULL;
	bool copies = marks_statements(instance);
	int column = INT_MAX;
	u64 entry = 0;

	/* The subtraction puts a cold part below the entry last. */
	die_entry(instance->scopes, &entry);
	vec_foreach(start, &search->starts) {
		if (start->line != line)
			continue;
		if (!earliest || start->address - entry < earliest->address - entry)
			earliest = start;
		if (start->column)
			column = MIN(column, start->column);
		copies &= !start->repeats;
	}
	vec_foreach(start, &search->starts)
		if (copies && start->line == line && start->column == column)
			vec_push(addresses, start->address);
	if (earliest && !addresses->len)
		vec_push(addresses, earliest->address);
}

static void add_line(struct probed_binary *probed, const struct line_search *search,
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
		scopes_descend(probed, &site, false);
		if (site.symbol)
			vec_push(sites, site);
	}
}

void lines_find(struct probed_binary *probed, const struct probe_site *instance, int first,
		int last, site_vec *sites)
{
	struct line_search search = { die_source_file(site_function(instance)),
				      site_first_line(instance), INT_MAX };
	AUTO(map_free) struct map lines = { 0 };

	if (search.own_first > last)
		return;
	collect_starts(&search, instance);
	if (instance->at_entry && search.own_first >= first)
		map_entry(&lines, search.own_first)->value = true;
	vec_foreach(start, &search.starts)
		if (start->line >= first && start->line <= last)
			map_entry(&lines, start->line)->value = true;
	if (lines.len)
		find_last_line(&search, instance->scopes, 0);
	mark_repeats(&search);
	map_foreach(line, &lines)
		if ((int)line->key <= search.own_last)
			add_line(probed, &search, instance, line->key, sites);
	vec_free(&search.starts);
}

/* The innermost function around an address, unless the file is its own. */
static bool find_includer(struct probed_binary *probed, const char *file, struct probe_site *site)
{
	site->symbol = symtab_find(&probed->by_address, site->address);
	if (site->symbol)
		scopes_find_function(probed, site);
	scopes_descend(probed, site, true);
	while (site->depth && dwarf_tag(&site->scopes[site->depth - 1]) == DW_TAG_lexical_block)
		site->depth--;
	site->function = site->depth - 1;
	return site->depth && strcmp(die_source_file(site_function(site)), file);
}

void lines_find_included(struct probed_binary *probed, const struct probe_point *point,
			 site_vec *sites)
{
	AUTO(map_free) struct map done = { 0 };
	AUTO_VEC die_vec units = { 0 };

	units_with_file(probed, point->file, &units);
	vec_foreach(unit, &units) {
		struct table table = table_of(&(struct probe_site){ .scopes = unit });

		for (size_t i = 0; i < table.count; i++) {
			struct row row = row_at(&table, i);
			struct probe_site instance = { row.address };
			struct line_search search = { row.file, 0, INT_MAX };
			size_t before = sites->len;

			if (!row.statement || row.line != point->line ||
			    !source_path_matches(row.file, point->file) ||
			    !find_includer(probed, row.file, &instance) ||
			    map_get(&done, (uintptr_t)site_function(&instance)->addr))
				continue;
			map_entry(&done, (uintptr_t)site_function(&instance)->addr)->value = true;
			collect_starts(&search, &instance);
			mark_repeats(&search);
			add_line(probed, &search, &instance, row.line, sites);
			vec_free(&search.starts);
			while (before < sites->len)
				sites->items[before++].line =
					0; /* it is not of the function's file */
		}
	}
}

u64 lines_prologue_end(const struct probe_site *site, bool *marked)
{
	struct table table = table_of(site);
	u64 second_statement = 0;

	*marked = false;
	for (size_t i = rows_before(&table, site->address); i < table.count; i++) {
		struct row row = row_at(&table, i);

		if (row.address - site->symbol->start >= site->symbol->size)
			break;
		if (row.ends_prologue) {
			*marked = true;
			return row.address;
		}
		if (row.statement && row.address > site->address && !second_statement)
			second_statement = row.address;
	}
	return second_statement;
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(((const struct probe_site *)a)->line, ((const struct probe_site *)b)->line);
}

const char *lines_describe(struct arena *arena, site_vec *sites, int base)
{
	AUTO_VEC struct buffer text = { 0 };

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
