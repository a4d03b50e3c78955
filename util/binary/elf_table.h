/* Reads an image's .symtab or .dynsym, entry by entry. */
#pragma once

#include "util/binary/image.h"

struct elf_table {
	Elf_Data *entries, *strings;
	Elf_Data *versions; /* may be NULL */
	size_t count;       /* 0 if the table is absent or damaged */
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. */
struct elf_table elf_table_open(const struct image *image, u32 type);
/* The contents of a section; NULL if it has none. */
Elf_Data *elf_section_data(const struct image *image, size_t index);
/* The value of any symbol in .symtab. */
bool elf_symbol_value(const struct image *image, const char *name, u64 *value);

/* Gives a symbol and returns its name; NULL if it has none. The name's page is not touched. */
static inline const char *elf_table_symbol(const struct elf_table *table, size_t index,
					   GElf_Sym *symbol)
{
	if (index >= table->count || !gelf_getsym(table->entries, index, symbol) ||
	    !symbol->st_name || symbol->st_name >= table->strings->d_size)
		return NULL;
	return (const char *)table->strings->d_buf + symbol->st_name;
}
