#include "util/binary/live.h"

#include <stdatomic.h>
#include <sys/auxv.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/proc.h"
#include "util/base/text.h"
#include "util/binary/content_hash.h"
#include "util/binary/identity.h"
#include "util/binary/locate.h"

enum {
	/* Each takes one of this process's 65,530 mappings. Later ones are opened when sampled. */
	MAX_HELD = 20000,
	MAX_VDSO_SIZE = 1 << 20,
	/* Limits on the files that are copied into memory. */
	LARGEST_COPY = 16 << 20,
	ALL_COPIES = 64 << 20
};

struct image *live_own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct image *image = NULL;

	if (header)
		error_free(image_from_bytes(VDSO_NAME, header,
					    header->e_shoff + header->e_shnum * header->e_shentsize,
					    &image));
	return image;
}

static struct image *read_vdso(const char *name, const struct mmap_record *mmap)
{
	size_t size = MIN(mmap->size, MAX_VDSO_SIZE);
	AUTO_FREE u8 *bytes = xmalloc(size);
	struct image *image = NULL;

	if (proc_read_memory(mmap->pid, mmap->start, bytes, size) == size)
		error_free(image_from_bytes(name, bytes, size, &image));
	return image;
}

/*
 * Takes over `path`. A file that the process is known to have `in_use` may have been linked,
 * renamed or deleted since it was mapped. Of any other, that cannot be told from a `cp -p` over it.
 */
static struct image *open_if_same(const struct binary_key *key, bool in_use, char *path)
{
	AUTO(image_drop) struct image *image = NULL;

	error_free(image_open(path, &image));
	free(path);
	if (!image)
		return NULL;
	if (key->id.size)
		return image_has_id(image, &key->id) ? TAKE(image) : NULL;

	enum rejection rejection = identity_check(key, key->mapped_at, image);

	if (rejection == REJECT_CHANGED_SINCE_RUN && in_use &&
	    nanoseconds_of(image->status.st_mtim) <= key->mapped_at)
		rejection = NOT_REJECTED;
	return rejection == NOT_REJECTED ? TAKE(image) : NULL;
}

/* What is at an address now. A loader splits its mappings after they have been reported. */
struct present_mapping {
	u64 address;
	const char *path;
	u64 start, end, inode; /* all 0 if nothing is there */
	u64 file_start;        /* of the first in the run of mappings of that file */
	bool is_deleted_file;  /* it is the file of that path, and has been deleted */
	u64 last_inode;
};

static void match_mapping(void *context, const struct proc_mapping *mapping)
{
	struct present_mapping *present = context;

	if (mapping->start > present->address)
		return;
	if (mapping->inode != present->last_inode)
		present->file_start = mapping->start;
	present->last_inode = mapping->inode;
	if (present->address >= mapping->end)
		return;
	present->start = mapping->start;
	present->end = mapping->end;
	present->inode = mapping->inode;
	present->is_deleted_file = starts_with(mapping->path, present->path) &&
				   !strcmp(mapping->path + strlen(present->path), " (deleted)");
}

static struct present_mapping find_present(const struct binary_key *key,
					   const struct mmap_record *mmap)
{
	struct present_mapping present = { mmap->start, key->path };

	proc_visit_mappings(mmap->pid, match_mapping, &present);
	return present;
}

/* The mapping must be the reported one, both before and after its bytes are read. */
static struct image *rebuild_if_same(const struct binary_key *key, const struct mmap_record *mmap,
				     struct present_mapping before)
{
	if (!before.is_deleted_file || (!key->id.size && before.inode != key->inode.number))
		return NULL;

	AUTO(image_drop)
	struct image *image = live_rebuild(key->path, mmap->pid, before.file_start);

	if (!image)
		return NULL;

	struct present_mapping after = find_present(key, mmap);
	bool stayed = after.is_deleted_file && after.inode == before.inode &&
		      after.file_start == before.file_start;

	return stayed && (!key->id.size || image_has_id(image, &key->id)) ? TAKE(image) : NULL;
}

/* A library in a memfd is loaded through a descriptor, which usually stays open. */
static struct image *open_by_descriptor(const struct binary_key *key, s32 pid, u64 inode)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *directory = arena_printf(&arena, "/proc/%d/fd", pid);
	AUTO_VEC name_vec names = { 0 };

	file_list(directory, &arena, &names);
	vec_foreach(name, &names) {
		AUTO_FREE char *path = xasprintf("%s/%s", directory, *name);
		struct stat status;

		if (!stat(path, &status) && status.st_ino == inode)
			return open_if_same(key, true, TAKE(path));
	}
	return NULL;
}

static struct image *open_through_mapping(const struct binary_key *key,
					  const struct mmap_record *mmap)
{
	struct present_mapping present = find_present(key, mmap);

	if (!present.inode)
		return NULL;

	/* This needs privilege. */
	struct image *image = open_if_same(
		key, true,
		xasprintf("/proc/%d/map_files/%llx-%llx", mmap->pid, present.start, present.end));

	if (!image && present.inode == key->inode.number)
		image = open_if_same(key, true, xasprintf("/proc/%d/root%s", mmap->pid, key->path));
	if (!image)
		image = open_by_descriptor(key, mmap->pid, present.inode);
	return image ?: rebuild_if_same(key, mmap, present);
}

struct image *live_open(const struct binary_key *key, const struct mmap_record *mmap)
{
	if (key->kind == BINARY_VDSO)
		return strcmp(key->path, VDSO_NAME) ? read_vdso(key->path, mmap) : live_own_vdso();

	struct image *image = open_if_same(key, false, xstrdup(key->path));

	if (!image)
		image = open_if_same(key, false,
				     xasprintf("/proc/%d/root%s", mmap->pid, key->path));
	if (!image)
		image = open_if_same(key, true, xasprintf("/proc/%d/exe", mmap->pid));
	return image ?: open_through_mapping(key, mmap);
}

bool live_wants_image(const struct binary *binary)
{
	const struct search *search = binary->search;

	if (binary->set->held_count >= MAX_HELD)
		return false;
	if (!search)
		return true;
	if (search->stages_done)
		return false;
	return !search->held || !image_still_has_id(search->held, binary_cache_id(binary));
}

/* A short run can end, and its file be overwritten, before its first sample comes through. */
static struct image *copy_if_at_risk(struct binary *binary, struct image *image)
{
	struct binaries *set = binary->set;
	struct image *copy = NULL;

	if (path_is_packaged(binary->key.path) || image->unpacked.len ||
	    image->size > LARGEST_COPY || set->copied_bytes > ALL_COPIES)
		return image;
	error_free(image_from_bytes(image->path, image->bytes, image->size, &copy));
	if (copy)
		copy->status = image->status;
	set->copied_bytes += image->size;
	binary->search->copied_bytes += image->size;
	image_free(image);
	return copy;
}

void live_hold(struct binary *binary, struct image *image)
{
	struct search *search = search_of(binary);

	binary->set->held_count += !search->held;
	search->held_count += !search->held;
	image_drop(&search->held);
	search->held = copy_if_at_risk(binary, image);
}

void live_let_go(struct binary *binary)
{
	const struct search *search = search_of(binary);

	binary->set->held_count -= search->held_count;
	binary->set->copied_bytes -= search->copied_bytes;
	binary_close(binary);
}

void live_close_overwritten(struct binaries *set)
{
	vec_foreach(each, &set->all) {
		struct binary *binary = *each;
		const struct image *code = binary->search ? search_found(binary, NEED_CODE) : NULL;

		if (code && !code->unpacked.len &&
		    !image_still_has_id(code, binary_cache_id(binary)))
			binary_close(binary);
	}
}

void live_cache_result(struct binaries *set, struct error *err)
{
	if (!err || atomic_exchange(&set->cache_failed, true)) {
		error_free(err);
		return;
	}
	log_warning(error_hint(
		err,
		"The recording is not affected, but to annotate it, or to report it if it has no names, the binaries must stay as they are."));
}
