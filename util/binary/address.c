#include "util/binary/address.h"

#include "util/binary/elf_table.h"
#include "util/binary/locate.h"

enum {
	SMALLEST_PAGE = 4 << 10,
	LARGEST_PAGE = 64 << 10
};

/* NULL if the image has none, or several. */
static const GElf_Phdr *only_code_segment(const struct image *image)
{
	const GElf_Phdr *found = NULL;

	vec_foreach(segment, &image->segments) {
		if (!(segment->p_flags & PF_X))
			continue;
		if (found)
			return NULL;
		found = segment;
	}
	return found;
}

/*
 * A file of the right build may have its code at another offset: a debug file has none, and
 * patchelf moves it. A mapping of the whole of its only code segment says where it was.
 */
static bool bias_from_mapping(struct binary *binary, u64 *bias)
{
	const struct binary_key *key = &binary->key;
	const struct image *image = locate(binary, NEED_CODE) ?: locate(binary, NEED_SYMTAB);
	const GElf_Phdr *text = image ? only_code_segment(image) : NULL;

	if (!text)
		return false;
	for (u64 page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 4) {
		u64 into_page = text->p_vaddr % page;

		if (ALIGN_UP(into_page + text->p_memsz, page) == key->mapped_size &&
		    key->mapped_offset % page == 0) {
			*bias = text->p_vaddr - into_page - key->mapped_offset;
			return true;
		}
	}
	return false;
}

bool bias_from_segments(struct binary *binary, struct position position, u64 *bias)
{
	const struct image *code = locate(binary, NEED_CODE);

	if (!code)
		return false;
	vec_foreach(segment, &code->segments) {
		u64 start = position.is_offset ? segment->p_offset : segment->p_vaddr;

		if (position.value - start < segment->p_filesz) {
			*bias = segment->p_vaddr - segment->p_offset;
			return true;
		}
	}
	return false;
}

bool bias_of_file(struct binary *binary, struct position position, u64 *bias)
{
	return bias_from_mapping(binary, bias) || bias_from_segments(binary, position, bias);
}

/* Offsets count from the anchor, so the bias is the anchor's address in vmlinux. */
bool bias_of_kernel(struct binary *binary, struct position position, u64 *bias)
{
	struct search *search = search_of(binary);
	const struct image *image = locate_nearby(binary, NEED_SYMTAB);
	const char *anchor = binary->key.anchor;

	/* Without an anchor, only a guest's vmlinux is taken to have run where it was linked. */
	if (image && !search->has_kernel_bias)
		search->has_kernel_bias =
			anchor ? elf_symbol_value(image, anchor, &search->kernel_bias)
			       : binary_in_guest(binary);
	*bias = search->kernel_bias;
	return search->has_kernel_bias;
}

/* A module's file has no addresses, so offsets stand in for them. */
bool bias_of_module(struct binary *binary, struct position position, u64 *bias)
{
	*bias = 0;
	return true;
}

static bool find_bias(struct binary *binary, struct position position, u64 *bias)
{
	return binary_has_elf(binary) && binary_traits(binary)->find_bias(binary, position, bias);
}

bool binary_address(struct binary *binary, u64 offset, u64 *address)
{
	u64 bias = 0;
	bool known = find_bias(binary, (struct position){ offset, .is_offset = true }, &bias);

	*address = offset + bias;
	return known;
}

bool binary_offset(struct binary *binary, u64 address, u64 *offset)
{
	u64 bias = 0;
	bool known = find_bias(binary, (struct position){ address, .is_offset = false }, &bias);

	*offset = address - bias;
	return known;
}
