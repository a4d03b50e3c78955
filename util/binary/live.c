#include "util/binary/live.h"

#include <sys/auxv.h>

#include "util/base/log.h"
#include "util/base/proc.h"
#include "util/base/text.h"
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

/* Takes over `path`. */
static struct image *open_if_same(const struct binary_key *key, char *path)
{
	AUTO(image_drop) struct image *image = NULL;

	error_free(image_open(path, &image));
	free(path);
	if (!image)
		return NULL;
	if (key->id.size)
		return build_id_equal(&key->id, &image->id) ? TAKE(image) : NULL;
	return search_check_identity(key, key->mapped_at, image) == NOT_REJECTED ? TAKE(image)
										 : NULL;
}

struct image *live_open(const struct binary_key *key, const struct mmap_record *mmap)
{
	if (key->kind == BINARY_VDSO)
		return strcmp(key->path, VDSO_NAME) ? read_vdso(key->path, mmap) : live_own_vdso();

	struct image *image = open_if_same(key, xstrdup(key->path));

	if (!image)
		image = open_if_same(key, xasprintf("/proc/%d/root%s", mmap->pid, key->path));
	/* These two still lead to a deleted file; map_files needs privilege. */
	if (!image)
		image = open_if_same(key, xasprintf("/proc/%d/exe", mmap->pid));
	if (!image)
		image = open_if_same(key, xasprintf("/proc/%d/map_files/%llx-%llx", mmap->pid,
						    mmap->start, mmap->start + mmap->size));
	return image;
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
	return !search->held || !image_is_intact(search->held);
}

/* A short run can end, and its file be overwritten, before its first sample comes through. */
static struct image *copy_if_at_risk(struct binaries *set, struct image *image, const char *path)
{
	struct image *copy = NULL;

	if (path_is_packaged(path) || image->unpacked.len || image->size > LARGEST_COPY ||
	    set->copied_bytes > ALL_COPIES)
		return image;
	error_free(image_from_bytes(image->path, image->bytes, image->size, &copy));
	set->copied_bytes += image->size;
	image_free(image);
	return copy;
}

void live_hold(struct binary *binary, struct image *image)
{
	struct search *search = search_of(binary);

	if (!search->held)
		binary->set->held_count++;
	image_drop(&search->held);
	search->held = copy_if_at_risk(binary->set, image, binary->key.path);
}

void live_cache_result(struct binaries *set, struct error *err)
{
	if (!err || set->cache_failed) {
		error_free(err);
		return;
	}
	set->cache_failed = true;
	log_warning(error_hint(
		err,
		"The recording is not affected, but reports will need the binaries to stay as they are."));
}
