#include "util/symbols/elf_symbols.h"

#include "util/base/map.h"
#include "util/base/text.h"

#define VERSION_HIDDEN 0x8000

struct code_section {
	u64 shift; /* to add to its symbols' values */
	u64 start, size, file_offset;
};

typedef VEC(struct code_section) code_section_vec;

/* Indexed by section number; a size of 0 marks those that hold no lasting code. */
static code_section_vec code_sections(const struct image *image)
{
	code_section_vec sections = { 0 };
	GElf_Shdr header;
	const char *name;
	u64 next = 0;

	for (Elf_Scn *section = NULL;
	     (section = image_next_section(image, section, &header, &name));) {
		struct code_section code = { 0, header.sh_addr, header.sh_size, header.sh_offset };

		if (!(header.sh_flags & SHF_EXECINSTR))
			continue;
		/* The kernel lays a module's code out end to end, and later frees its .init. */
		if (image->header.e_type == ET_REL) {
			if (starts_with(name, ".init"))
				continue;
			code.start = ALIGN_UP(next, MAX(header.sh_addralign, 1));
			code.shift = code.start;
			next = code.start + code.size;
		}
		vec_extend_to(&sections, elf_ndxscn(section) + 1);
		sections.items[elf_ndxscn(section)] = code;
	}
	return sections;
}

bool elf_layout_is_known(const struct image *image)
{
	GElf_Shdr header;
	const char *name;

	if (image->header.e_type != ET_REL)
		return true;
	for (Elf_Scn *section = NULL;
	     (section = image_next_section(image, section, &header, &name));)
		if (!strcmp(name, ".plt"))
			return false;
	return true;
}

struct code elf_module_code_at(const struct image *image, u64 offset)
{
	AUTO_VEC code_section_vec sections = code_sections(image);

	vec_foreach(section, &sections) {
		u64 into = offset - section->start, at = section->file_offset + into;

		if (image->has_code && into < section->size && at < image->size)
			return (struct code){ image->bytes + at,
					      MIN(section->size - into, image->size - at), offset };
	}
	return (struct code){ .address = offset };
}

static enum symbol_rank rank_of(const struct elf_table *table, size_t index, const GElf_Sym *symbol)
{
	GElf_Versym version;

	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		return RANK_LOCAL;
	if (table->versions && gelf_getversym(table->versions, index, &version) &&
	    version & VERSION_HIDDEN)
		return RANK_OLD_VERSION;
	return GELF_ST_BIND(symbol->st_info) == STB_WEAK ? RANK_WEAK : RANK_GLOBAL;
}

/* Without section headers, the segment that a symbol is in stands for its section. */
static struct code_section section_of(const struct image *image, const code_section_vec *sections,
				      const GElf_Sym *symbol)
{
	if (symbol->st_shndx < sections->len)
		return sections->items[symbol->st_shndx];
	if (image->has_sections || symbol->st_shndx == SHN_UNDEF ||
	    symbol->st_shndx >= SHN_LORESERVE)
		return (struct code_section){ 0 };
	vec_foreach(segment, &image->segments)
		if (segment->p_flags & PF_X &&
		    symbol->st_value - segment->p_vaddr < segment->p_filesz)
			return (struct code_section){ .start = segment->p_vaddr,
						      .size = segment->p_filesz };
	return (struct code_section){ 0 };
}

static void add_table(const struct image *image, const struct elf_table *table,
		      struct symtab *symtab)
{
	AUTO_VEC code_section_vec sections = code_sections(image);

	vec_reserve(&symtab->symbols, table->count);
	for (size_t i = 0; i < table->count; i++) {
		GElf_Sym symbol;
		const char *name = elf_table_symbol(table, i, &symbol);

		if (!name)
			continue;

		struct code_section section = section_of(image, &sections, &symbol);
		u64 start = symbol.st_value + section.shift, into = start - section.start;
		int type = GELF_ST_TYPE(symbol.st_info);
		/* Assembly often leaves the type out; '$' and '.' start the assembler's own. */
		bool label = type == STT_NOTYPE && *name != '$' && *name != '.';

		if (into >= section.size || !(type == STT_FUNC || type == STT_GNU_IFUNC || label))
			continue;
		vec_push(&symtab->symbols,
			 (struct symbol){
				 .start = start,
				 .name = name,
				 .size = MIN(symbol.st_size ?: section.size - into, UINT32_MAX),
				 .rank = rank_of(table, i, &symbol),
				 .sized = symbol.st_size,
				 .resolver = type == STT_GNU_IFUNC,
			 });
	}
}

void elf_add_symbols(const struct image *image, struct symtab *symtab)
{
	struct elf_table table = elf_table_open(image, SHT_SYMTAB);

	if (!table.count)
		table = elf_table_open(image, SHT_DYNSYM);
	add_table(image, &table, symtab);
}

static bool read_relocation(const struct image *image, Elf_Data *data, size_t index, GElf_Rela *out)
{
	GElf_Rel plain;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, out);
	if (!gelf_getrel(data, index, &plain))
		return false;

	struct code slot = image_code_at(image, plain.r_offset);
	u32 addend = 0;

	/* A relocation without an addend finds it in the slot. */
	if (slot.bytes)
		memcpy(&addend, slot.bytes, MIN(slot.size, sizeof(addend)));
	*out = (GElf_Rela){ plain.r_offset, plain.r_info, addend };
	return true;
}

/* Names the stubs after the relocations of their GOT slots. */
static void name_stubs(const struct image *image, const struct symtab *known,
		       const struct map *stub_by_slot, struct symtab *stubs)
{
	struct elf_table dynamic = elf_table_open(image, SHT_DYNSYM);
	GElf_Shdr header;
	const char *name;

	for (Elf_Scn *section = NULL;
	     (section = image_next_section(image, section, &header, &name));) {
		bool relocates = header.sh_type == SHT_RELA || header.sh_type == SHT_REL;
		Elf_Data *data = relocates ? elf_section_data(image, elf_ndxscn(section)) : NULL;
		GElf_Rela relocation;
		GElf_Sym symbol;

		for (size_t i = 0; data && read_relocation(image, data, i, &relocation); i++) {
			u64 stub = map_get(stub_by_slot, relocation.r_offset);

			if (!stub)
				continue;
			const struct symbol *resolver = symtab_find(known, relocation.r_addend);

			if (GELF_R_SYM(relocation.r_info))
				name = elf_table_symbol(&dynamic, GELF_R_SYM(relocation.r_info),
							&symbol);
			else
				name = resolver && resolver->start == (u64)relocation.r_addend
					       ? resolver->name
					       : NULL;
			stubs->symbols.items[stub - 1].name = name;
		}
	}
}

void elf_add_plt_stubs(const struct image *image, const struct symtab *known, struct symtab *stubs)
{
	const struct arch *arch = image->arch;
	AUTO(map_free) struct map stub_by_slot = { 0 };
	GElf_Shdr header;
	u64 got = image_section(image, ".got.plt", &header) || image_section(image, ".got", &header)
			  ? header.sh_addr
			  : 0;

	vec_foreach(plt, &image->plts) {
		u64 size = arch ? MIN(plt->size, image_code_at(image, plt->address).size) : 0;

		for (u64 at = 0; at < size; at += arch->plt_alignment) {
			u64 slot = arch->plt_slot(image_code_at(image, plt->address + at), got);

			if (!slot || map_get(&stub_by_slot, slot))
				continue;
			vec_push(&stubs->symbols,
				 (struct symbol){ .start = plt->address + at,
						  .size = MIN(size - at, arch->plt_max_size) });
			map_entry(&stub_by_slot, slot)->value = stubs->symbols.len;
		}
	}
	name_stubs(image, known, &stub_by_slot, stubs);
}

void elf_add_implementations(const struct image *image, const struct symtab *known, bool vdso,
			     struct symtab *out)
{
	enum {
		LONGEST_RESOLVER = 1024,
		LONGEST_FORWARDER = 9
	};

	vec_foreach(symbol, &known->symbols) {
		bool forwards = vdso && symbol->size <= LONGEST_FORWARDER;
		struct instruction step;

		if (!image->arch || !(symbol->resolver || forwards))
			continue;
		for (u64 at = 0; at < MIN(symbol->size, LONGEST_RESOLVER); at += step.size) {
			if (!image->arch->decode(image_code_at(image, symbol->start + at), false,
						 &step))
				break;
			u64 start = forwards ? step.target : step.reference;

			if (start)
				vec_push(&out->symbols, (struct symbol){ start, symbol->name, 1,
									 symbol->rank, true });
		}
	}
}
