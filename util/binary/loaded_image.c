/*
 * Rebuilds a library's file from a process's memory, for when it has been deleted and only root
 * could open it. That gives its code, its unwind tables and the names that it exports. The
 * process's data is left out, as it may hold secrets.
 */
#include "util/base/proc.h"
#include "util/binary/live.h"

#define MAX_SIZE (1ULL << 30)

struct loaded_file {
	u32 pid;
	u64 bias; /* by which its addresses in memory exceed those in the file */
	struct buffer bytes;
};

static bool copy_segment(struct loaded_file *file, const Elf64_Phdr *segment)
{
	u64 offset = segment->p_offset, size = segment->p_filesz;

	if (offset > MAX_SIZE || size > MAX_SIZE - offset)
		return false;
	vec_extend_to(&file->bytes, offset + size);
	return proc_read_memory(file->pid, file->bias + segment->p_vaddr,
				file->bytes.items + offset, size) == size;
}

/* glibc adds the bias to the addresses in the dynamic segment. No other value there is as large. */
static void unrelocate_dynamic(struct loaded_file *file, const Elf64_Phdr *dynamic)
{
	unaligned_u64 *words = (unaligned_u64 *)(file->bytes.items + dynamic->p_offset);

	for (size_t value = 1; value < dynamic->p_filesz / sizeof(u64); value += 2)
		if (words[value] >= file->bias)
			words[value] -= file->bias;
}

struct image *live_rebuild(const char *name, u32 pid, u64 start)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr segments[64];
	} head;

	if (proc_read_memory(pid, start, &head, sizeof(head)) != sizeof(head) ||
	    memcmp(head.file.e_ident, ELFMAG, SELFMAG) ||
	    head.file.e_ident[EI_CLASS] != ELFCLASS64 || head.file.e_type != ET_DYN ||
	    head.file.e_phoff != sizeof(head.file) || head.file.e_phnum > ARRAY_SIZE(head.segments))
		return NULL;

	struct loaded_file file = { pid, start };
	struct image *image = NULL;
	bool is_whole = true;

	for (size_t i = 0; is_whole && i < head.file.e_phnum; i++) {
		const Elf64_Phdr *segment = &head.segments[i];
		bool is_constant = segment->p_type == PT_LOAD && !(segment->p_flags & PF_W);

		if (is_constant || segment->p_type == PT_DYNAMIC)
			is_whole = copy_segment(&file, segment);
		if (is_whole && segment->p_type == PT_DYNAMIC)
			unrelocate_dynamic(&file, segment);
	}
	/* Section headers are not loaded. */
	head.file.e_shoff = head.file.e_shnum = head.file.e_shstrndx = 0;
	if (is_whole && file.bytes.len >= sizeof(head.file)) {
		memcpy(file.bytes.items, &head.file, sizeof(head.file));
		error_free(image_from_bytes(name, file.bytes.items, file.bytes.len, &image));
	}
	if (image)
		image->is_rebuilt = true;
	vec_free(&file.bytes);
	return image;
}
