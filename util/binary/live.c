#include "util/binary/live.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/cache.h"
#include "util/binary/locate.h"
#include "util/symbols/elf_symbols.h"
#include "util/symbols/kernel_symbols.h"

/* Each takes one of this process's 65,530 mappings. Later ones are opened when first sampled. */
enum {
	MAX_HELD = 20000,
	MAX_VDSO_SIZE = 1 << 20
};

enum {
	LARGEST_COPY = 16 << 20,
	ALL_COPIES = 64 << 20
};

struct image *live_own_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct image *image = NULL;

	if (header)
		error_free(image_from_bytes("[vdso]", header,
					    header->e_shoff + header->e_shnum * header->e_shentsize,
					    &image));
	return image;
}

static struct image *read_vdso(const char *name, const struct mmap_record *mmap)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/mem", mmap->pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t size = MIN(mmap->size, MAX_VDSO_SIZE);
	AUTO_FREE u8 *bytes = xmalloc(size);
	struct image *image = NULL;

	if (fd >= 0 && pread(fd, bytes, size, mmap->start) == (ssize_t)size)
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
	return search_check_identity(key, image) ? NULL : TAKE(image);
}

struct image *live_open(const struct binary_key *key, const struct mmap_record *mmap)
{
	if (key->kind == BINARY_VDSO)
		return strcmp(key->path, "[vdso]") ? read_vdso(key->path, mmap) : live_own_vdso();
	/* The last two still lead to a deleted file; map_files needs privilege. */
	return open_if_same(key, xstrdup(key->path)) ?:
	       open_if_same(key, xasprintf("/proc/%d/root%s", mmap->pid, key->path)) ?:
	       open_if_same(key, xasprintf("/proc/%d/exe", mmap->pid)) ?:
	       open_if_same(key, xasprintf("/proc/%d/map_files/%llx-%llx", mmap->pid, mmap->start, mmap->start + mmap->size));
}

bool live_wants_image(const struct binary *binary)
{
	const struct search *search = binary->search;

	if (binary->set->held_count >= MAX_HELD)
		return false;
	return !search ||
	       (!search->stages_done && (!search->held || !image_is_intact(search->held)));
}

/* A short run can end, and its file be overwritten, before its first sample comes through. */
static struct image *out_of_harms_way(struct binaries *set, struct image *image, const char *path)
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

	binary->set->held_count += !search->held;
	image_drop(&search->held);
	search->held = out_of_harms_way(binary->set, image, binary->key.path);
}

void live_cache_result(struct binaries *set, struct error *err)
{
	if (err && !EXCHANGE(set->cache_failed, true))
		log_warning(error_hint(
			err,
			"The recording is not affected, but reports will need the binaries to stay as they are."));
	else
		error_free(err);
}

void live_keep(struct binary *binary)
{
	struct binaries *set = binary->set;

	if (!set->options.keep_in_cache || !binary->key.id.size)
		return;

	const struct image *code =
		binary->key.kind == BINARY_KERNEL ? NULL : locate_nearby(binary, NEED_CODE);

	if (code)
		live_cache_result(
			set, cache_store_image(set->options.cache, binary->key.path, code, false));
	if (binary_in_kernel(binary) && !(code && elf_layout_is_known(code)))
		live_cache_result(set, kernel_keep_symbols(binary));

	/* A debug file beside the binary goes with the next build; a package's stays. */
	const struct image *debug =
		code && !code->has_dwarf ? locate_nearby(binary, NEED_DWARF) : NULL;

	if (debug && !debug->has_code && !starts_with(debug->path, "/usr/lib/debug/"))
		live_cache_result(
			set, cache_store_image(set->options.cache, binary->key.path, debug, false));
}
