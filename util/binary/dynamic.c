#include "util/binary/dynamic.h"

#include "util/base/cursor.h"

static Elf_Data *data_at(const struct image *image, u64 address, u64 size, Elf_Type type)
{
	struct code code = image_code_at(image, address);

	if (!address || !size || size > code.size)
		return NULL;
	return elf_getdata_rawchunk(image->elf, code.bytes - image->bytes, size, type);
}

u64 dynamic_value(const struct image *image, s64 tag)
{
	GElf_Phdr segment;
	GElf_Dyn entry;

	if (!image_segment(image, PT_DYNAMIC, &segment))
		return 0;

	Elf_Data *entries = data_at(image, segment.p_vaddr, segment.p_filesz, ELF_T_DYN);

	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

Elf_Data *dynamic_table(const struct image *image, s64 tag, u64 size, Elf_Type type)
{
	return data_at(image, dynamic_value(image, tag), size, type);
}

static struct cursor cursor_at(const struct image *image, s64 tag)
{
	u64 address = dynamic_value(image, tag);
	struct code code = image_code_at(image, address);

	return cursor_over(code.bytes, address ? code.size : 0);
}

/* Each bucket gives the first symbol of a chain, and an odd hash ends the chain. */
static size_t count_by_gnu_hash(const struct image *image)
{
	struct cursor in = cursor_at(image, DT_GNU_HASH);
	struct {
		u32 bucket_count, first_hashed, filter_words, filter_shift;
	} head;
	size_t last = 0;

	cursor_copy(&in, &head, sizeof(head));
	cursor_take_array(&in, head.filter_words,
			  gelf_fsize(image->elf, ELF_T_ADDR, 1, EV_CURRENT));
	for (u32 i = 0; i < head.bucket_count && !in.overrun; i++) {
		u32 first = cursor_u32(&in);

		last = MAX(last, first);
	}
	if (last < head.first_hashed)
		return head.first_hashed;
	cursor_take_array(&in, last - head.first_hashed, sizeof(u32));
	while (!(cursor_u32(&in) & 1) && !in.overrun)
		last++;
	return in.overrun ? 0 : last + 1;
}

size_t dynamic_symbol_count(const struct image *image)
{
	struct cursor in = cursor_at(image, DT_HASH);

	cursor_u32(&in); /* the number of buckets */
	return cursor_u32(&in) ?: count_by_gnu_hash(image);
}

u64_vec dynamic_relocated_words(const struct image *image, const GElf_Phdr *segment)
{
	size_t word_size = gelf_fsize(image->elf, ELF_T_ADDR, 1, EV_CURRENT);
	u64 start = ALIGN_UP(segment->p_vaddr, word_size);
	struct code code = image_code_at(image, start);
	u64_vec words = { 0 };

	vec_extend_to(&words, code.size / word_size);
	for (size_t i = 0; i < words.len; i++)
		memcpy(&words.items[i], code.bytes + i * word_size, word_size);

	/* lld leaves a pointer zero in the file, and has its value only in the relocation. */
	Elf_Data *table =
		dynamic_table(image, DT_RELA, dynamic_value(image, DT_RELASZ), ELF_T_RELA);
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(table, i, &relocation); i++) {
		u64 index = (relocation.r_offset - start) / word_size;

		if (index < words.len && !GELF_R_SYM(relocation.r_info))
			words.items[index] = relocation.r_addend;
	}
	return words;
}
