/* Adds files to the cache. cache.h declares the functions. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/base/cursor.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/cache.h"
#include "util/binary/cache_tree.h"
#include "util/binary/content_hash.h"
#include "util/binary/ledger.h"

/* The strings of its symbol table. Empty if it has DWARF, as then its build id covers its names. */
static struct cursor names_of(const struct image *image)
{
	Elf_Data *data = elf_rawdata(image_section(image, ".strtab", &(GElf_Shdr){ 0 }), NULL);

	return data && data->d_buf && !image->has_dwarf ? cursor_over(data->d_buf, data->d_size)
							: (struct cursor){ 0 };
}

bool images_are_namesakes(const struct image *a, const struct image *b)
{
	struct cursor ours = names_of(a), theirs = names_of(b);

	return build_id_equal(&a->id, &b->id) && ours.left && theirs.left &&
	       (ours.left != theirs.left || memcmp(ours.at, theirs.at, ours.left) != 0);
}

/* Which of an entry's files the image would be. */
static const char *kind_of(const struct image *image)
{
	if (starts_with(image->path, "[vdso"))
		return CACHE_VDSO;
	return image->has_code ? CACHE_ELF : CACHE_DEBUG;
}

/* NULL if there is none. */
static struct image *open_cached(const char *chosen, const struct build_id *id, const char *kind)
{
	AUTO_FREE char *path = cache_path(chosen, id, kind);
	struct image *cached = NULL;

	error_free(image_open(path, &cached));
	return cached;
}

static bool is_as_good(const struct image *cached, const struct image *image)
{
	/* perf hard-links files in, and such an entry changes with its original. */
	if (!cached || cached->status.st_nlink != 1)
		return false;
	if (image_is_of_file(image, &cached->status))
		return true;
	return build_id_equal(&cached->id, &image->id) && cached->has_code >= image->has_code &&
	       cached->size >= image->size && !images_are_namesakes(cached, image);
}

bool cache_has_copy(const char *chosen, const struct build_id *id, const struct image *image)
{
	AUTO(image_drop) struct image *cached = open_cached(chosen, id, kind_of(image));

	return is_as_good(cached, image);
}

/* A file on its way into an entry. It is written in DIR/.mprof, and locked while its maker lives.
 */
struct addition {
	const struct cache_entry *entry;
	const char *kind;
	char *cache; /* the directory */
	char *name;  /* in DIR/.mprof */
	int root, own, fd;
	struct ledger ledger;
	bool may_expire; /* only recorders with claims have written to the entry */
};

static struct addition addition_begin(const char *chosen, const struct cache_entry *entry,
				      const char *kind)
{
	struct addition addition = { entry, kind, cache_directory(chosen), .fd = -1,
				     .ledger.fd = -1 };

	addition.name =
		xasprintf(CACHE_SCRATCH_PREFIX "%d-%llx", gettid(), clock_now(CLOCK_REALTIME));
	addition.root = cache_open_root(addition.cache, true);
	addition.own = cache_descend(addition.root, CACHE_OWN_DIRECTORY, true);
	if (addition.own >= 0) {
		unlinkat(addition.own, CACHE_TRIMMED, 0);
		addition.fd = file_open_locked(addition.own, addition.name, O_CREAT);
	}
	return addition;
}

static void addition_end(struct addition *addition)
{
	unlinkat(addition->own, addition->name, 0);
	unlinkat(addition->own, CACHE_TRIMMED, 0);
	ledger_close(&addition->ledger);
	fd_drop(&addition->fd);
	fd_drop(&addition->own);
	fd_drop(&addition->root);
	free(addition->name);
	free(addition->cache);
}

/* Uses errno. */
static struct error *addition_failure(const struct addition *addition)
{
	return error_errno("cannot add %s to the cache %s", addition->entry->path, addition->cache);
}

static void addition_lock_entry(struct addition *addition)
{
	addition->ledger = ledger_open(addition->own, &addition->entry->id, 0);

	struct cache_files files = cache_files_of(addition->cache, &addition->entry->id);
	bool is_untouched = !files.fingerprint || files.fingerprint == addition->ledger.fingerprint;

	addition->may_expire = is_untouched && addition->ledger.claims.len;
}

/* The entry's link comes last, as it tells perf that the entry is complete. */
static bool move_into_entry(const struct addition *addition)
{
	AUTO_CLOSE int home = cache_open_entry(addition->root, &addition->entry->id);

	if (home >= 0)
		return !renameat(addition->own, addition->name, home, addition->kind);

	struct build_id_text hex = build_id_hex(&addition->entry->id);
	AUTO_CLOSE int links = cache_open_links(addition->root, &hex, true);
	const char *path = addition->entry->path + strspn(addition->entry->path, "/");
	AUTO_FREE char *target = xasprintf(CACHE_LINK_PREFIX "%s/%s", path, hex.text);

	if (links < 0)
		return false;
	home = cache_descend(addition->root, target + strlen(CACHE_LINK_PREFIX), true);
	if (home < 0 || renameat(addition->own, addition->name, home, addition->kind))
		return false;
	unlinkat(links, hex.text + 2, 0); /* one that leads nowhere */
	return !symlinkat(target, links, hex.text + 2) || errno == EEXIST;
}

static struct error *addition_publish(struct addition *addition)
{
	/* The removal of another entry can take away a directory that has just been made. */
	for (int tries = 1; !move_into_entry(addition); tries++)
		if (errno != ENOENT || tries == 5)
			return addition_failure(addition);
	addition->ledger.fingerprint =
		addition->may_expire
			? cache_files_of(addition->cache, &addition->entry->id).fingerprint
			: 0;
	ledger_save(&addition->ledger);
	return NULL;
}

struct error *cache_store(const char *chosen, const struct cache_entry *entry, const char *kind,
			  const void *bytes, size_t size)
{
	AUTO(addition_end) struct addition addition = addition_begin(chosen, entry, kind);

	if (addition.fd < 0 || !file_write(addition.fd, bytes, size))
		return addition_failure(&addition);
	addition_lock_entry(&addition);
	return addition_publish(&addition);
}

/* Shares the blocks of the image's file, if that is unchanged and the file system has reflinks. */
static bool clone_file(int fd, const struct image *image)
{
	AUTO_CLOSE int original = -1;
	struct stat status;

	if (image->status.st_size != (off_t)image->size)
		return false; /* it was compressed, or was never a file */
	error_free(file_open_regular(image->path, &original));
	if (original < 0 || ioctl(fd, FICLONE, original))
		return false;
	if (!fstat(original, &status) && image_is_of_file(image, &status))
		return true;
	(void)!ftruncate(fd, 0);
	return false;
}

/* The original may have been overwritten before it was copied, or meanwhile. */
static bool is_true_copy(const struct image *made, const struct cache_copy *copy)
{
	const struct image *image = copy->image;

	if (build_id_is_hash(&copy->entry.id) && image->has_code)
		return image_has_id(made, &copy->entry.id);
	return !memcmp(&made->id, &image->id, sizeof(made->id)) && made->size == image->size &&
	       !memcmp(made->bytes, image->bytes, image->size);
}

static struct error *write_image(const struct addition *addition, const struct cache_copy *copy,
				 struct image **made)
{
	AUTO_FREE char *path =
		xasprintf("%s/" CACHE_OWN_DIRECTORY "/%s", addition->cache, addition->name);
	const struct image *image = copy->image;

	if (addition->fd < 0)
		return addition_failure(addition);

	bool cloned = clone_file(addition->fd, image);

	/* EFAULT is for an original that has shrunk. */
	if (!cloned && !file_write(addition->fd, image->bytes, image->size) && errno != EFAULT)
		return addition_failure(addition);
	error_free(image_open(path, made));
	if (!*made || !(cloned || is_true_copy(*made, copy)))
		return error_new("%s changed while it was being cached", copy->entry.path);
	return NULL;
}

static void retire_cached(const struct addition *addition, u64 until)
{
	AUTO_FREE char *retired = xasprintf(CACHE_RETIRED_PREFIX "%llu", until);
	AUTO_CLOSE int home = cache_open_entry(addition->root, &addition->entry->id);

	renameat(home, CACHE_ELF, home, retired);
}

struct error *cache_store_image(const char *chosen, const struct cache_copy *copy, int *fd)
{
	AUTO(addition_end)
	struct addition addition = addition_begin(chosen, &copy->entry, kind_of(copy->image));
	AUTO(image_drop) struct image *made = NULL;

	TRY(write_image(&addition, copy, &made));
	assert(made);
	addition_lock_entry(&addition);

	AUTO(image_drop) struct image *cached = open_cached(chosen, &copy->entry.id, addition.kind);

	if (cached && !strcmp(addition.kind, CACHE_ELF) && images_are_namesakes(cached, made))
		retire_cached(&addition, copy->since);
	if (copy->force || !is_as_good(cached, made))
		TRY(addition_publish(&addition));
	if (fd)
		*fd = TAKE_FD(addition.fd);
	return NULL;
}
