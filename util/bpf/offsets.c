#include "util/bpf/offsets.h"

#include <fcntl.h>
#include <linux/btf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/vec.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

enum {
	BLOCK_SIZE = 4096, /* the most that sysfs is sure to give in one read */
	BATCH_SIZE = 256,  /* types vary in size, so the place of every so many is noted */
	LONGEST_NAME = 32,
	KIND_DECL_TAG = 17, /* older headers lack these */
	KIND_ENUM64 = 19
};

/* Before Linux 6.16 the file cannot be mapped, so each block is read when it is first needed. */
struct btf_file {
	int fd;
	u8 *bytes;
	size_t size;
	bool *has_block; /* NULL if the file is mapped */
	u32 types_end, names_start;
	u32_vec batch_starts, struct_starts; /* as far as they have been needed */
};

static void btf_file_close(struct btf_file *file)
{
	if (file->has_block)
		free(file->bytes);
	else if (file->bytes)
		munmap(file->bytes, file->size);
	free(file->has_block);
	vec_free(&file->batch_starts);
	vec_free(&file->struct_starts);
	fd_drop(&file->fd);
}

static inline const void *bytes_at(struct btf_file *file, size_t offset, size_t size)
{
	for (size_t at = offset / BLOCK_SIZE * BLOCK_SIZE;
	     file->has_block && at < MIN(offset + size, file->size); at += BLOCK_SIZE)
		if (!file->has_block[at / BLOCK_SIZE])
			file->has_block[at / BLOCK_SIZE] =
				pread(file->fd, file->bytes + at, BLOCK_SIZE, at) > 0;
	return file->bytes + offset;
}

static struct error *btf_file_open(struct btf_file *file)
{
	struct stat status;

	file->fd = open(KERNEL_BTF, O_RDONLY | O_CLOEXEC);
	if (file->fd < 0 || fstat(file->fd, &status))
		return error_errno("cannot read " KERNEL_BTF);
	file->size = status.st_size;
	file->bytes = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, file->fd, 0);
	if (file->bytes == MAP_FAILED) {
		file->bytes = xcalloc(file->size / BLOCK_SIZE + 1, BLOCK_SIZE);
		file->has_block = xcalloc(file->size / BLOCK_SIZE + 1, sizeof(bool));
	}

	const struct btf_header *header = bytes_at(file, 0, sizeof(*header));

	if (header->magic != BTF_MAGIC)
		return error_new(KERNEL_BTF " is not BTF");
	file->types_end = header->hdr_len + header->type_off + header->type_len;
	file->names_start = header->hdr_len + header->str_off;
	vec_push(&file->batch_starts, header->hdr_len + header->type_off);
	return NULL;
}

/* The bytes that describe a type, with its members or whatever else its kind has. */
static inline size_t description_size(const struct btf_type *type)
{
	size_t count = BTF_INFO_VLEN(type->info);

	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case KIND_DECL_TAG:
		return sizeof(*type) + sizeof(u32);
	case BTF_KIND_ARRAY:
		return sizeof(*type) + sizeof(struct btf_array);
	case BTF_KIND_ENUM:
	case BTF_KIND_FUNC_PROTO:
		return sizeof(*type) + count * 2 * sizeof(u32);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_DATASEC:
	case KIND_ENUM64:
		return sizeof(*type) + count * 3 * sizeof(u32);
	default:
		return sizeof(*type);
	}
}

static const struct btf_type *type_head(struct btf_file *file, u32 start)
{
	return bytes_at(file, start, sizeof(struct btf_type));
}

static const struct btf_type *whole_type(struct btf_file *file, u32 start)
{
	return bytes_at(file, start, description_size(type_head(file, start)));
}

/* Goes over the next batch of types. False if there are no more. */
static bool index_batch(struct btf_file *file)
{
	u32 start = vec_last(&file->batch_starts);

	if (start >= file->types_end)
		return false;
	for (size_t i = 0; i < BATCH_SIZE && start < file->types_end; i++) {
		const struct btf_type *type = type_head(file, start);

		if (BTF_INFO_KIND(type->info) == BTF_KIND_STRUCT)
			vec_push(&file->struct_starts, start);
		start += description_size(type);
	}
	vec_push(&file->batch_starts, start);
	return true;
}

/* NULL if there is none. Ids start at 1. */
static const struct btf_type *type_by_id(struct btf_file *file, u32 id)
{
	u32 batch = (id - 1) / BATCH_SIZE;

	while (file->batch_starts.len <= batch + 1)
		if (!index_batch(file))
			return NULL;

	u32 start = file->batch_starts.items[batch];

	for (u32 before = (id - 1) % BATCH_SIZE; before; before--)
		start += description_size(type_head(file, start));
	return whole_type(file, start);
}

/* Whether a name is the first of a path such as "mm.start_stack". */
static bool starts_path(struct btf_file *file, u32 name_offset, const char *path)
{
	const char *name = bytes_at(file, file->names_start + name_offset, LONGEST_NAME);

	while (*name && *name == *path) {
		name++;
		path++;
	}
	return !*name && (!*path || *path == '.');
}

/* NULL if there is none. */
static const struct btf_type *struct_by_name(struct btf_file *file, const char *name)
{
	for (size_t i = 0;; i++) {
		while (i == file->struct_starts.len)
			if (!index_batch(file))
				return NULL;

		u32 start = file->struct_starts.items[i];

		if (starts_path(file, type_head(file, start)->name_off, name))
			return whole_type(file, start);
	}
}

/* A path may lead through pointers. The offset counts from where the last of those points. */
static bool find_member(struct btf_file *file, const struct btf_type *type, const char *path,
			u32 base, u32 *offset)
{
	if (!type)
		return false;
	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		break;
	case BTF_KIND_PTR:
		return find_member(file, type_by_id(file, type->type), path, 0, offset);
	case BTF_KIND_ARRAY:
		type = type_by_id(file, ((const struct btf_array *)(type + 1))->type);
		return find_member(file, type, path, base, offset);
	default:
		return false;
	}

	const struct btf_member *member = (const void *)(type + 1);
	const char *dot = strchr(path, '.');

	for (size_t left = BTF_INFO_VLEN(type->info); left; left--, member++) {
		*offset = base + BTF_MEMBER_BIT_OFFSET(member->offset) / 8;
		if (starts_path(file, member->name_off, path))
			return !dot || find_member(file, type_by_id(file, member->type), dot + 1,
						   *offset, offset);
		/* The members of an anonymous struct or union count as the outer one's. */
		if (!member->name_off &&
		    find_member(file, type_by_id(file, member->type), path, *offset, offset))
			return true;
	}
	return false;
}

struct error *offsets_find(struct helper_settings *settings)
{
	AUTO(btf_file_close) struct btf_file file = { 0 };
	struct kernel_offsets *offsets = &settings->offsets;

	TRY(btf_file_open(&file));

	const struct btf_type *task = struct_by_name(&file, "task_struct");

	settings->tcb_points_to_itself =
		find_member(&file, task, "thread.fsbase", 0, &offsets->task_thread_pointer);

	const struct {
		const struct btf_type *type;
		const char *path;
		u32 *offset;
	} wanted[] = {
		{ struct_by_name(&file, "pt_regs"), "sp", &offsets->regs_sp },
		{ task, "mm", &offsets->task_mm },
		{ task, "mm.start_code", &offsets->mm_start_code },
		{ task, "mm.end_code", &offsets->mm_end_code },
		{ task, "mm.start_stack", &offsets->mm_start_stack },
		{ task, settings->tcb_points_to_itself ? "thread.fsbase" : "thread.uw.tp_value",
		  &offsets->task_thread_pointer },
		{ task, "start_time", &offsets->task_start_time },
		{ task, "self_exec_id", &offsets->task_exec_count },
		{ task, "group_leader", &offsets->task_group_leader },
		{ task, "thread_pid", &offsets->task_thread_pid },
		{ task, "thread_pid.level", &offsets->pid_level },
		{ task, "thread_pid.numbers", &offsets->pid_numbers },
		{ task, "thread_pid.numbers.ns.ns.inum", &offsets->namespace_inode },
	};

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (!find_member(&file, wanted[i].type, wanted[i].path, 0, wanted[i].offset))
			return error_new(KERNEL_BTF " does not describe %s", wanted[i].path);
	return NULL;
}
