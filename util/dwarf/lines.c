#include "util/dwarf/lines.h"

struct line_table line_table_of(Dwarf_Die *die)
{
	struct line_table table;
	Dwarf_Die unit;

	if (!dwarf_diecu(die, &unit, NULL, NULL) ||
	    dwarf_getsrclines(&unit, &table.rows, &table.count))
		return (struct line_table){ 0 };
	return table;
}

struct line_row line_table_row(const struct line_table *table, size_t index)
{
	Dwarf_Line *line = dwarf_onesrcline(table->rows, index);
	struct line_row row = { .file = dwarf_linesrc(line, NULL, NULL) ?: "" };
	bool is_past_the_code = false;

	dwarf_lineaddr(line, &row.address);
	dwarf_lineno(line, &row.line);
	dwarf_linecol(line, &row.column);
	dwarf_linebeginstatement(line, &row.starts_statement);
	dwarf_lineprologueend(line, &row.ends_prologue);
	dwarf_lineendsequence(line, &is_past_the_code);
	row.starts_statement &= !is_past_the_code;
	return row;
}

size_t line_table_count_below(const struct line_table *table, u64 address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (line_table_row(table, middle).address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const char *unit_file(Dwarf_Die *unit, u64 number)
{
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, number, NULL, NULL);
}

/* dwarf_decl_file() refuses file 0, which clang uses. */
const char *die_file(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word number;
	Dwarf_Die unit;

	/* An inherited attribute may be from another unit, with another list. */
	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) ||
	    !dwarf_cu_die(found.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return "";
	return unit_file(&unit, number) ?: "";
}

/* GCC gives a lambda no file or line, but its unnamed class has them: the type of `*this`. */
static Dwarf_Die entry_with_position(Dwarf_Die *function)
{
	Dwarf_Die self, type;

	if (dwarf_hasattr_integrate(function, DW_AT_decl_line) ||
	    !die_follow(function, DW_AT_object_pointer, &self) || !die_type(&self, &type) ||
	    !die_type(&type, &type) || dwarf_diename(&type))
		return *function;
	return type;
}

const char *die_source_file(Dwarf_Die *function)
{
	Dwarf_Die die = entry_with_position(function);

	return die_file(&die, DW_AT_decl_file);
}

int die_source_line(Dwarf_Die *function)
{
	Dwarf_Die die = entry_with_position(function);

	return die_number(&die, DW_AT_decl_line, 0);
}
