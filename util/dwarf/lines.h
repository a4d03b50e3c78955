/* Source files and lines. Each unit has a list of files, and a table from addresses to lines. */
#pragma once

#include "util/dwarf/die.h"

struct line_table {
	Dwarf_Lines *rows; /* sorted by address */
	size_t count;
};

struct line_row {
	Dwarf_Addr address;
	const char *file; /* "" if unknown */
	int line, column;
	bool starts_statement, ends_prologue;
};

/* That of the unit which an entry is in; empty if it has none. */
struct line_table line_table_of(Dwarf_Die *die);
struct line_row line_table_row(const struct line_table *table, size_t index);
/* How many rows are below an address. */
size_t line_table_count_below(const struct line_table *table, u64 address);

/* The file that has a number in a unit's list, or NULL. The path may be relative. */
const char *unit_file(Dwarf_Die *unit, u64 number);
/* The same for an entry's DW_AT_decl_file or DW_AT_call_file; "" if there is none. */
NEVER_NULL const char *die_file(Dwarf_Die *die, unsigned attribute);

/* Where a function was written. */
NEVER_NULL const char *die_source_file(Dwarf_Die *function);
int die_source_line(Dwarf_Die *function);
