/* An image is one open ELF file. It holds no descriptor, so thousands can be open. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "util/base/buffer.h"
#include "util/base/build_id.h"
#include "util/base/error.h"
#include "util/binary/eh_frame.h"
#include "util/binary/go_table.h"

struct image {
	char *path;
	Elf *elf;
	const u8 *bytes;
	size_t size;
	struct buffer unpacked; /* holds the bytes, if they are not a file's own */
	struct stat status;
	u32 generation; /* of the inode; 0 if the file system has none */

	GElf_Ehdr header;
	const struct arch *arch; /* may be NULL */
	struct build_id id;
	VEC(GElf_Phdr) segments; /* the loadable ones */
	VEC(struct code) plts;   /* where the sections of stubs are, without their bytes */
	bool is_rebuilt;         /* from a process's memory, so it is only a part of the file */
	bool has_code;           /* as opposed to a separate debug file */
	bool has_sections, has_symtab, has_dwarf;
	struct eh_frame_index eh_frame;
	struct go_table go;
};

/* The file may be compressed whole, as kernel modules are. */
MUST_USE struct error *image_open(const char *path, struct image **out);
/* From a copy of the bytes, likewise. */
MUST_USE struct error *image_from_bytes(const char *name, const void *bytes, size_t size,
					struct image **out);
void image_free(struct image *image);
DEFINE_DROP(image)

/* False once the file has been overwritten with another build. */
bool image_is_intact(const struct image *image);

/* Iterates: start with NULL. */
Elf_Scn *image_next_section(const struct image *image, Elf_Scn *section, GElf_Shdr *header,
			    const char **name);
Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header);
/* The first program header of a PT_* type. */
bool image_segment(const struct image *image, u32 type, GElf_Phdr *segment);
/* The bytes from a link-time address to the end of its segment; none if it has no such. */
struct code image_code_at(const struct image *image, u64 address);
bool image_in_plt(const struct image *image, u64 address);
