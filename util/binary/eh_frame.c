#include "util/binary/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "util/base/cursor.h"
#include "util/base/map.h"
#include "util/binary/image.h"

bool eh_frame_table_of(const struct image *image, struct eh_frame_table *table)
{
	GElf_Phdr segment;
	struct {
		u8 version, frame_encoding, count_encoding, table_encoding;
		u32 frame, count;
	} head;

	if (!image_segment(image, PT_GNU_EH_FRAME, &segment))
		return false;

	struct code bytes = image_code_at(image, segment.p_vaddr);
	struct cursor in = cursor_over(bytes.bytes, bytes.size);

	cursor_copy(&in, &head, sizeof(head));
	*table = (struct eh_frame_table){
		.base = segment.p_vaddr,
		.address = segment.p_vaddr + sizeof(head),
		.size = head.count * 2ULL * sizeof(u32),
		.first_function = segment.p_vaddr + (s32)cursor_u32(&in),
	};
	return !in.overrun && head.count && head.count_encoding == DW_EH_PE_udata4 &&
	       head.table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
}

/* Whether a CIE's functions give their start as 32 bits from here, as all compilers do. */
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
	const char *letter = strchr(cie->augmentation, 'R');
	size_t size = cie->augmentation_data_size;

	/* 'R' is the last letter that has data. */
	return letter && size &&
	       cie->augmentation_data[size - 1] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

static void list_functions(const struct image *image, range_vec *functions)
{
	AUTO(map_free) struct map usual_cies = { 0 };
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(image_section(image, ".eh_frame", &header), NULL);
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next;
	     data && data->d_buf &&
	     !dwarf_next_cfi(image->header.e_ident, data, true, at, &next, &entry);
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			if (has_usual_encoding(&entry.cie))
				map_entry(&usual_cies, at)->value = true;
		} else if (map_get(&usual_cies, entry.fde.CIE_pointer)) {
			struct cursor in =
				cursor_over(entry.fde.start, entry.fde.end - entry.fde.start);
			u64 start = header.sh_addr + (entry.fde.start - (const u8 *)data->d_buf) +
				    (s32)cursor_u32(&in);

			ranges_add(functions, start, start + cursor_u32(&in), 0);
		}
	}
	ranges_index(functions);
}

static struct range search_function(const struct image *image, const struct eh_frame_table *table,
				    u64 address)
{
	struct __attribute__((packed)) entry {
		s32 function, fde;
	};
	struct code bytes = image_code_at(image, table->address);
	const VEC(const struct entry) entries = {
		(const void *)bytes.bytes, MIN(bytes.size, table->size) / sizeof(struct entry)
	};
	size_t count = vec_count_upto(&entries, function, (s64)(address - table->base));

	if (!count)
		return (struct range){ 0 };

	const struct entry *entry = &entries.items[count - 1];
	u64 start_field = table->base + entry->fde + 2 * sizeof(u32); /* after the length and CIE */
	struct code fde = image_code_at(image, start_field);
	struct cursor in = cursor_over(fde.bytes, fde.size);
	u64 start = start_field + (s32)cursor_u32(&in), size = cursor_u32(&in);

	/* The two starts agree only if the entry has the usual encoding. */
	if (start != table->base + entry->function || address - start >= size)
		return (struct range){ 0 };
	return (struct range){ start, start + size };
}

struct range eh_frame_function_at(struct image *image, u64 address)
{
	if (!image)
		return (struct range){ 0 };

	struct eh_frame_index *index = &image->eh_frame;

	if (!index->is_made) {
		index->is_made = true;
		index->has_table = eh_frame_table_of(image, &index->table);
		if (!index->has_table)
			list_functions(image, &index->functions);
	}
	if (index->has_table)
		return search_function(image, &index->table, address);

	const struct range *listed = ranges_find(&index->functions, address);

	return listed ? *listed : (struct range){ 0 };
}
