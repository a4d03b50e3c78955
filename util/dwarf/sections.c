/*
 * libdw would unpack sections itself, but slowly, one at a time, before 0.189 only from zlib, and
 * it passes over a damaged one in silence. So they are unpacked here, and libdw is given an ELF
 * file in memory that has them plain.
 *
 * There is one such file for each extent. They overlap, so that a section is unpacked once:
 *
 *	| headers for DWARF_SCOPES | headers for DWARF_WHOLE | sections |
 *
 * The headers are where the image has them. The gaps between them are never touched, and so take
 * no memory.
 */
#include "util/dwarf/sections.h"

#include <sys/mman.h>
#include <unistd.h>

#include "util/base/cursor.h"
#include "util/base/file.h"
#include "util/base/parallel.h"
#include "util/base/text.h"
#include "util/binary/content_hash.h"
#include "util/binary/unpack.h"

/* Sections that claim to be larger than both of these limits are damaged. */
#define MAX_PLAIN_SIZE (4ULL << 30)
#define MAX_RATIO 1024

#define ALIGNMENT 64

struct debug_section {
	size_t index;
	GElf_Shdr header;         /* as it is when plain; the offset is into `memory` */
	enum dwarf_extent extent; /* the least that has it */
	const u8 *stored;
	size_t stored_size;
	u32 compression; /* ELFCOMPRESS_*, if `compressed` */
	bool compressed, filled;
};

/* libdw's handle for one extent. */
struct extent_dwarf {
	Elf *elf; /* NULL if it is the image's own */
	Dwarf *dwarf;
	bool tried;
};

struct sections {
	const struct image *image;
	VEC(struct debug_section) list;
	u8 *memory; /* NULL if there is nothing to unpack */
	size_t size;
	bool damaged;
	struct extent_dwarf extents[DWARF_EXTENTS];
};

static bool is_for_dwarf(const char *name)
{
	return starts_with(name, ".debug_") || starts_with(name, ".zdebug_") ||
	       !strcmp(name, ".gnu_debugaltlink");
}

static enum dwarf_extent extent_of(const char *name)
{
	bool can_wait = !strcmp(name, ".debug_line") || starts_with(name, ".debug_loc") ||
			starts_with(name, ".debug_mac");

	return can_wait ? DWARF_WHOLE : DWARF_SCOPES;
}

/* Finds a section's bytes, and its size when plain. False if its headers are damaged. */
static bool describe(const struct image *image, Elf_Scn *source, struct debug_section *section)
{
	GElf_Shdr *header = &section->header;
	struct cursor file = cursor_over(image->bytes, image->size);
	GElf_Chdr packing;

	cursor_take(&file, header->sh_offset);
	struct cursor in = cursor_over(cursor_take(&file, header->sh_size), header->sh_size);

	section->compressed = header->sh_flags & SHF_COMPRESSED;
	if (section->compressed) {
		if (!gelf_getchdr(source, &packing))
			return false;
		cursor_take(&in, gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT));
		section->compression = packing.ch_type;
		header->sh_size = packing.ch_size;
		header->sh_flags &= ~(u64)SHF_COMPRESSED;
	}
	section->stored = in.at;
	section->stored_size = in.left;
	return !file.overrun && !in.overrun;
}

static size_t headers_size(const struct image *image)
{
	return ALIGN_UP(image->size, getpagesize());
}

/* Gives each section that libdw needs its place in memory. False if one is damaged. */
static bool lay_out(struct sections *sections)
{
	const struct image *image = sections->image;
	u64 limit = MAX(MAX_PLAIN_SIZE, image->size * MAX_RATIO);
	size_t names = 0;
	GElf_Shdr header;
	const char *name;

	elf_getshdrstrndx(image->elf, &names);
	sections->size = DWARF_EXTENTS * headers_size(image);
	for (Elf_Scn *source = image_next_section(image, NULL, &header, &name); source;
	     source = image_next_section(image, source, &header, &name)) {
		struct debug_section section = { elf_ndxscn(source), header, extent_of(name) };

		if (header.sh_type == SHT_NOBITS || !(is_for_dwarf(name) || section.index == names))
			continue;
		if (!describe(image, source, &section) || section.header.sh_size > limit ||
		    sections->size > limit)
			return false;
		section.header.sh_offset = sections->size;
		sections->size += ALIGN_UP(section.header.sh_size, ALIGNMENT);
		vec_push(&sections->list, section);
	}
	return true;
}

static bool has_compressed(const struct sections *sections)
{
	vec_foreach(section, &sections->list)
		if (section->compressed)
			return true;
	return false;
}

/* Unlike xcalloc, this survives a size that is too large. */
static bool reserve_memory(struct sections *sections)
{
	size_t headers = DWARF_EXTENTS * headers_size(sections->image);
	u8 *memory = mmap(NULL, sections->size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return false;
	/* Faulting small pages in would add a tenth to the time. */
	madvise(memory + headers, sections->size - headers, MADV_HUGEPAGE);
	sections->memory = memory;
	return true;
}

struct sections *sections_new(const struct image *image)
{
	struct sections *sections = NEW(struct sections, .image = image);

	sections->damaged =
		!lay_out(sections) || (has_compressed(sections) && !reserve_memory(sections));
	return sections;
}

/* Here libelf has to unpack them. False if one is damaged. */
static bool unpack_in_libelf(const struct sections *sections, Elf *elf)
{
	vec_foreach(section, &sections->list)
		if (section->compressed && elf_compress(elf_getscn(elf, section->index), 0, 0) < 0)
			return false;
	return true;
}

struct sections *sections_new_by_path(const struct image *image)
{
	AUTO_CLOSE int fd = -1;
	AUTO(error_drop) struct error *err = file_open_regular(image->path, &fd);
	struct stat status;

	if (err || fstat(fd, &status) || !image_is_of_file(image, &status))
		return sections_new(image);

	struct sections *sections = NEW(struct sections, .image = image);
	struct extent_dwarf *opened = &sections->extents[DWARF_WHOLE];

	opened->tried = true;
	opened->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (lay_out(sections) && unpack_in_libelf(sections, opened->elf))
		opened->dwarf = dwarf_begin_elf(opened->elf, DWARF_C_READ, NULL);
	elf_cntl(opened->elf, ELF_C_FDREAD);
	return sections;
}

void sections_free(struct sections *sections)
{
	if (!sections)
		return;
	for (size_t i = 0; i < DWARF_EXTENTS; i++) {
		dwarf_end(sections->extents[i].dwarf);
		elf_end(sections->extents[i].elf);
	}
	if (sections->memory)
		munmap(sections->memory, sections->size);
	vec_free(&sections->list);
	free(sections);
}

struct filling {
	u8 *memory;
	VEC(struct debug_section *) sections;
};

static void fill_one(void *context, size_t index)
{
	struct filling *filling = context;
	struct debug_section *section = filling->sections.items[index];
	u8 *plain = filling->memory + section->header.sh_offset;

	if (section->compressed) {
		section->filled =
			unpack_section(section->compression, section->stored, section->stored_size,
				       plain, section->header.sh_size);
	} else {
		memcpy(plain, section->stored, section->stored_size);
		section->filled = true;
	}
}

/* Unpacks what an extent still lacks. False if a section is damaged. */
static bool fill(struct sections *sections, enum dwarf_extent extent)
{
	struct filling filling = { sections->memory };
	bool whole = true;

	vec_foreach(section, &sections->list)
		if (section->extent <= extent && !section->filled)
			vec_push(&filling.sections, section);
	parallel_for(filling.sections.len, fill_one, &filling);
	vec_foreach(section, &filling.sections)
		whole &= (*section)->filled;
	vec_free(&filling.sections);
	return whole;
}

/* Writes a section header into a file of the image's class and byte order. */
static void write_header(const struct image *image, u8 *file, size_t index, GElf_Shdr header)
{
	Elf32_Shdr narrow = { header.sh_name, header.sh_type,   header.sh_flags,
			      header.sh_addr, header.sh_offset, header.sh_size,
			      header.sh_link, header.sh_info,   header.sh_addralign };
	size_t size = gelf_fsize(image->elf, ELF_T_SHDR, 1, EV_CURRENT);
	Elf_Data from = { &header, ELF_T_SHDR, EV_CURRENT, size }, to = from;

	if (gelf_getclass(image->elf) == ELFCLASS32)
		from.d_buf = &narrow;
	to.d_buf = file + image->header.e_shoff + index * size;
	gelf_xlatetof(image->elf, &to, &from, image->header.e_ident[EI_DATA]);
}

/* Makes an extent's ELF file. The headers of the sections that it lacks stay null. */
static Elf *plain_file(struct sections *sections, enum dwarf_extent extent)
{
	const struct image *image = sections->image;
	size_t start = extent * headers_size(image);
	u8 *file = sections->memory + start;
	GElf_Shdr header;

	memcpy(file, image->bytes, gelf_fsize(image->elf, ELF_T_EHDR, 1, EV_CURRENT));
	/* The first one holds the counts that are too large for the file's header. */
	if (gelf_getshdr(elf_getscn(image->elf, 0), &header))
		write_header(image, file, 0, header);
	vec_foreach(section, &sections->list) {
		header = section->header;
		header.sh_offset -= start;
		if (section->extent <= extent)
			write_header(image, file, section->index, header);
	}
	return elf_memory((char *)file, sections->size - start);
}

Dwarf *sections_dwarf(struct sections *sections, enum dwarf_extent extent)
{
	/* With nothing to unpack, the whole costs no more than a part. */
	if (!sections->memory)
		extent = DWARF_WHOLE;

	struct extent_dwarf *opened = &sections->extents[extent];

	if (opened->tried || sections->damaged)
		return opened->dwarf;
	opened->tried = true;
	if (sections->memory) {
		if (!fill(sections, extent))
			return NULL;
		opened->elf = plain_file(sections, extent);
	}
	opened->dwarf = dwarf_begin_elf(sections->memory ? opened->elf : sections->image->elf,
					DWARF_C_READ, NULL);
	return opened->dwarf;
}
