#include "util/binary/sections.h"

#include "util/base/parallel.h"
#include "util/base/text.h"
#include "util/binary/unpack.h"

/* Deflate can do no better, so a larger claim is damage. */
enum {
	BEST_RATIO = 1024
};

static void unpack_one(void *sections, size_t index)
{
	struct packed_section *packed = (struct packed_section *)sections + index;

	packed->damaged =
		!unpack_section(packed->type, packed->bytes, packed->size, &packed->plain);
	if (packed->damaged)
		memset(packed->plain.items, 0, packed->plain.capacity);
}

bool sections_unpack(packed_vec *sections)
{
	bool whole = true;

	parallel_for(sections->len, unpack_one, sections->items);
	vec_foreach(packed, sections)
		whole &= !packed->damaged;
	vec_free(sections);
	return whole;
}

/* Has libelf present a compressed section as plain, in memory that is yet to be filled. */
static void redirect(struct image *image, Elf_Scn *section, GElf_Shdr *header, packed_vec *to_fill)
{
	size_t skipped = gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Chdr packing;
	Elf_Data *data = gelf_getchdr(section, &packing) ? elf_getdata(section, NULL) : NULL;

	if (!data || packing.ch_size / BEST_RATIO > data->d_size)
		return;

	struct buffer plain = { xcalloc(packing.ch_size, 1), .capacity = packing.ch_size };

	vec_push(&image->unpacked_sections, plain.items);
	vec_push(to_fill, (struct packed_section){ packing.ch_type, (u8 *)data->d_buf + skipped,
						   data->d_size - skipped, plain });
	header->sh_flags &= ~(u64)SHF_COMPRESSED;
	gelf_update_shdr(section, header);
	data->d_type = ELF_T_BYTE;
	data->d_size = plain.capacity;
	data->d_buf = plain.items;
}

static bool can_wait(const char *name)
{
	return !strcmp(name, ".debug_line") || starts_with(name, ".debug_loc") ||
	       starts_with(name, ".debug_mac");
}

/* libdw would unpack sections itself, but slowly, one at a time, and in 0.188 only from zlib. */
Dwarf *sections_open(struct image *image, packed_vec *postponed)
{
	packed_vec needed = { 0 };
	GElf_Shdr header;
	const char *name;

	for (Elf_Scn *section = NULL;
	     (section = image_next_section(image, section, &header, &name));)
		if (starts_with(name, ".debug_"))
			redirect(image, section, &header, can_wait(name) ? postponed : &needed);
	return sections_unpack(&needed) ? dwarf_begin_elf(image->elf, DWARF_C_READ, NULL) : NULL;
}
