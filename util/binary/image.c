#include "util/binary/image.h"

#include <elfutils/libdwelf.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/unpack.h"

Elf_Scn *image_next_section(const struct image *image, Elf_Scn *section, GElf_Shdr *header,
			    const char **name)
{
	size_t names;

	if (elf_getshdrstrndx(image->elf, &names))
		return NULL;
	while ((section = elf_nextscn(image->elf, section))) {
		if (!gelf_getshdr(section, header))
			continue;
		*name = elf_strptr(image->elf, names, header->sh_name);
		if (*name)
			break;
	}
	return section;
}

Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header)
{
	const char *found;

	for (Elf_Scn *section = NULL;
	     (section = image_next_section(image, section, header, &found));)
		if (header->sh_type != SHT_NOBITS && !strcmp(found, name))
			return section;
	return NULL;
}

bool image_segment(const struct image *image, u32 type, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(image->elf, i, segment); i++)
		if (segment->p_type == type)
			return true;
	return false;
}

struct code image_code_at(const struct image *image, u64 address)
{
	vec_foreach(segment, &image->segments) {
		u64 into = address - segment->p_vaddr, offset = segment->p_offset + into;

		if (image->has_code && into < segment->p_filesz && offset < image->size)
			return (struct code){ image->bytes + offset,
					      MIN(segment->p_filesz - into, image->size - offset),
					      address };
	}
	return (struct code){ .address = address };
}

bool image_in_plt(const struct image *image, u64 address)
{
	vec_foreach(plt, &image->plts)
		if (address - plt->address < plt->size)
			return true;
	return false;
}

static struct build_id read_build_id(Elf *elf)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

	return size > 0 ? build_id_from(id, size) : (struct build_id){ 0 };
}

bool image_is_intact(const struct image *image)
{
	struct build_id now = read_build_id(image->elf);

	return !image->id.size || build_id_equal(&now, &image->id);
}

/* Fills in the image from its ELF headers. */
static struct error *read_headers(struct image *image)
{
	GElf_Shdr header;
	const char *name;
	size_t count = 0;

	if (elf_kind(image->elf) != ELF_K_ELF || !gelf_getehdr(image->elf, &image->header))
		return error_new("%s is not an ELF file", image->path);
	image->bytes = (const u8 *)elf_rawfile(image->elf, &image->size);
	image->arch = arch_by_elf_machine(image->header.e_machine);
	image->id = read_build_id(image->elf);
	elf_getphdrnum(image->elf, &count);
	for (GElf_Phdr segment; count-- && gelf_getphdr(image->elf, count, &segment);)
		if (segment.p_type == PT_LOAD)
			vec_push(&image->segments, segment);

	/* A separate debug file keeps the headers of the code sections, but not their bytes. */
	bool has_stripped_code = false, has_code_section = false;

	for (Elf_Scn *section = NULL;
	     (section = image_next_section(image, section, &header, &name));) {
		image->has_sections |= header.sh_flags & SHF_ALLOC;
		if (header.sh_type == SHT_NOBITS) {
			has_stripped_code |= header.sh_flags & SHF_EXECINSTR;
			continue;
		}
		has_code_section |= header.sh_flags & SHF_EXECINSTR && header.sh_size;
		if (header.sh_flags & SHF_EXECINSTR &&
		    (starts_with(name, ".plt") || !strcmp(name, ".iplt")))
			vec_push(&image->plts, (struct code){ .size = header.sh_size,
							      .address = header.sh_addr });
		image->has_symtab |= header.sh_type == SHT_SYMTAB;
		image->has_dwarf |= !strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info") ||
				    !strcmp(name, ".debug_str");
	}
	image->has_code = has_code_section || (!has_stripped_code && image->segments.len);
	return NULL;
}

static struct error *adopt_copy(struct image *image, const void *bytes, size_t size)
{
	if (is_packed(bytes, size))
		TRY(error_wrap(unpack(bytes, size, &image->unpacked), "%s", image->path));
	else
		buffer_add(&image->unpacked, bytes, size);
	elf_end(image->elf);
	image->elf = elf_memory(image->unpacked.items, image->unpacked.len);
	return NULL;
}

static struct image *image_new(const char *path)
{
	elf_version(EV_CURRENT);
	return NEW(struct image, .path = xstrdup(path));
}

struct error *image_from_bytes(const char *name, const void *bytes, size_t size, struct image **out)
{
	AUTO(image_drop) struct image *image = image_new(name);

	TRY(adopt_copy(image, bytes, size));
	TRY(read_headers(image));
	*out = TAKE(image);
	return NULL;
}

struct error *image_open(const char *path, struct image **out)
{
	AUTO(image_drop) struct image *image = image_new(path);
	AUTO_CLOSE int fd = -1;
	long generation = 0;
	size_t size;

	TRY(file_open_regular(path, &fd));
	fstat(fd, &image->status);
	if (!ioctl(fd, FS_IOC_GETVERSION, &generation))
		image->generation = generation;
	image->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	/* This reads the file in if it could not be mapped, so the descriptor can go. */
	const char *bytes = image->elf ? elf_rawfile(image->elf, &size) : NULL;

	if (!bytes)
		return error_new("%s is not an ELF file", path);
	elf_cntl(image->elf, ELF_C_FDDONE);
	if (is_packed(bytes, size))
		TRY(adopt_copy(image, bytes, size));
	TRY(read_headers(image));
	*out = TAKE(image);
	return NULL;
}

void image_free(struct image *image)
{
	elf_end(image->elf);
	vec_free(&image->unpacked);
	vec_free(&image->segments);
	vec_free(&image->plts);
	vec_free(&image->eh_frame.functions);
	free(image->path);
	free(image);
}
