#include "util/binary/elf_table.h"

#include "util/binary/dynamic.h"

Elf_Data *elf_section_data(const struct image *image, size_t index)
{
	Elf_Data *data = elf_getdata(elf_getscn(image->elf, index), NULL);

	return data && data->d_buf && data->d_size ? data : NULL;
}

static Elf_Scn *section_of_type(const struct image *image, u32 type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(image->elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	return section;
}

static struct elf_table table_from_sections(const struct image *image, u32 type)
{
	GElf_Shdr header;
	Elf_Scn *section = section_of_type(image, type, &header);
	struct elf_table table = { 0 };

	if (!section)
		return table;
	table.entries = elf_section_data(image, elf_ndxscn(section));
	table.strings = elf_section_data(image, header.sh_link);

	Elf_Scn *versions =
		type == SHT_DYNSYM ? section_of_type(image, SHT_GNU_versym, &header) : NULL;

	if (versions)
		table.versions = elf_section_data(image, elf_ndxscn(versions));
	return table;
}

static struct elf_table table_from_dynamic(const struct image *image)
{
	size_t count = dynamic_symbol_count(image);
	size_t size = gelf_fsize(image->elf, ELF_T_SYM, count, EV_CURRENT);

	return (struct elf_table){
		dynamic_table(image, DT_SYMTAB, size, ELF_T_SYM),
		dynamic_table(image, DT_STRTAB, dynamic_value(image, DT_STRSZ), ELF_T_BYTE),
		dynamic_table(image, DT_VERSYM, count * sizeof(GElf_Versym), ELF_T_HALF),
	};
}

struct elf_table elf_table_open(const struct image *image, u32 type)
{
	struct elf_table table = type == SHT_DYNSYM && !image->has_sections
					 ? table_from_dynamic(image)
					 : table_from_sections(image, type);

	/* If the strings end in a NUL, then no name can run past them. */
	if (table.entries && table.strings &&
	    !((char *)table.strings->d_buf)[table.strings->d_size - 1])
		table.count =
			table.entries->d_size / gelf_fsize(image->elf, ELF_T_SYM, 1, EV_CURRENT);
	return table;
}

bool elf_symbol_value(const struct image *image, const char *name, u64 *value)
{
	struct elf_table table = elf_table_open(image, SHT_SYMTAB);
	bool known = false;

	/* Linking makes a hidden symbol local. bfd puts it after the statics; others mark it. */
	for (size_t i = 0; i < table.count; i++) {
		GElf_Sym symbol;
		const char *found = elf_table_symbol(&table, i, &symbol);

		if (!found || strcmp(found, name))
			continue;
		known = true;
		*value = symbol.st_value;
		if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL ||
		    GELF_ST_VISIBILITY(symbol.st_other))
			break;
	}
	return known;
}
