#include "util/binary/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <linux/fs.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/base/cursor.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/content_hash.h"
#include "util/binary/ledger.h"

#define OWN_DIRECTORY ".mprof"
#define SCRATCH_PREFIX "new-"
#define LINK_PREFIX "../../"
#define RETIRED_PREFIX CACHE_ELF "-until-"

const char *const cache_kinds[] = { CACHE_ELF, CACHE_DEBUG, CACHE_VDSO, CACHE_KALLSYMS, CACHE_JIT };

char *cache_directory(const char *chosen)
{
	const char *home = getenv("HOME");
	struct stat status;

	if (!chosen)
		chosen = getenv("PERF_BUILDID_DIR");
	if (chosen && *chosen)
		return xstrdup(chosen);
	/* sudo can leave HOME as it was, and root's files there would lock the user out. */
	if (!home || !*home || (!stat(home, &status) && !file_owner_is_trusted(&status))) {
		struct passwd entry, *found = NULL;
		char strings[4096];

		getpwuid_r(geteuid(), &entry, strings, sizeof(strings), &found);
		return xasprintf("%s/.debug", found ? found->pw_dir : "");
	}
	return xasprintf("%s/.debug", home);
}

char *cache_path(const char *chosen, const struct build_id *id, const char *kind)
{
	AUTO_FREE char *directory = cache_directory(chosen);
	struct build_id_text hex = build_id_hex(id);
	char *path = xasprintf("%s/.build-id/%.2s/%s/%s", directory, hex.text, hex.text + 2, kind);

	/* Old recordings pad ids of 8 or 16 bytes with zeros, but the cache does not. */
	if (id->size == BUILD_ID_MAX && !memcmp(id->bytes + 16, "\0\0\0", 4) &&
	    access(path, F_OK)) {
		bool eight = !memcmp(id->bytes + 8, "\0\0\0\0\0\0\0", 8);

		free(path);
		path = xasprintf("%s/.build-id/%.2s/%.*s/%s", directory, hex.text, eight ? 14 : 30,
				 hex.text + 2, kind);
	}
	return path;
}

bool cache_has(const char *chosen, const struct build_id *id, const char *kind)
{
	AUTO_FREE char *path = cache_path(chosen, id, kind);

	return id->size && !access(path, R_OK);
}

static int open_root(const char *directory, bool create)
{
	struct stat status;

	if (create && mkdir(directory, 0700) && errno != EEXIST)
		return -1;
	if (!lstat(directory, &status) && S_ISLNK(status.st_mode) &&
	    !file_owner_is_trusted(&status)) {
		errno = ELOOP;
		return -1;
	}
	return open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Opens a directory below `root` one step at a time, so that no step can lead outside. */
static int descend(int root, const char *path, bool create)
{
	AUTO_FREE char *steps = xstrdup(path);
	int fd = root < 0 ? -1 : openat(root, ".", O_PATH | O_CLOEXEC);

	for (char *rest = steps; fd >= 0 && rest;) {
		const char *step = strsep(&rest, "/");

		if (!*step)
			continue;
		AUTO_CLOSE int parent = TAKE_FD(fd);

		errno = EINVAL;
		if (!strcmp(step, ".."))
			break;
		if (create && mkdirat(parent, step, 0700) && errno != EEXIST)
			break;
		fd = openat(parent, step, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	return fd;
}

int cache_open_own(const char *chosen, bool create)
{
	AUTO_FREE char *directory = cache_directory(chosen);
	AUTO_CLOSE int root = open_root(directory, create);

	return descend(root, OWN_DIRECTORY, create);
}

static int open_links(int root, const struct build_id_text *hex, bool create)
{
	AUTO_FREE char *path = xasprintf(".build-id/%.2s", hex->text);

	return descend(root, path, create);
}

/* The entry's directory relative to the cache, from its link; NULL if there is none. */
static char *linked_directory(int links, const char *name)
{
	char target[PATH_MAX] = { 0 };

	if (readlinkat(links, name, target, sizeof(target) - 1) < 0 ||
	    !starts_with(target, LINK_PREFIX))
		return NULL;
	return xstrdup(target + strlen(LINK_PREFIX));
}

struct cache_files cache_files_of(const char *chosen, const struct build_id *id)
{
	AUTO_FREE char *directory = cache_path(chosen, id, "");
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec names = { 0 };
	struct cache_files files = { 0 };

	file_list(directory, &arena, &names);
	vec_foreach(name, &names) {
		struct stat file = { 0 };

		lstat(arena_printf(&arena, "%s%s", directory, *name), &file);

		u64 facts[] = { file.st_ino, file.st_size, nanoseconds_of(file.st_mtim) };

		files.size += file.st_size;
		files.added_at = MAX(files.added_at, nanoseconds_of(file.st_ctim));
		files.fingerprint += hash_bytes(facts, sizeof(facts), hash_text(*name, 0));
	}
	return files;
}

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
	bool is_recorders; /* the entry is: see ledger.h */
};

static struct addition addition_begin(const char *chosen, const struct cache_entry *entry,
				      const char *kind)
{
	struct addition new = { entry, kind, cache_directory(chosen), .ledger.fd = -1 };

	new.name = xasprintf(SCRATCH_PREFIX "%d-%llx", gettid(), clock_now(CLOCK_REALTIME));
	new.root = open_root(new.cache, true);
	new.own = descend(new.root, OWN_DIRECTORY, true);
	new.fd = -1;
	if (new.own >= 0) {
		unlinkat(new.own, CACHE_TRIMMED, 0);
		new.fd = file_open_locked(new.own, new.name, O_CREAT);
	}
	return new;
}

static void addition_end(struct addition *new)
{
	unlinkat(new->own, new->name, 0);
	unlinkat(new->own, CACHE_TRIMMED, 0);
	ledger_close(&new->ledger);
	fd_drop(&new->fd);
	fd_drop(&new->own);
	fd_drop(&new->root);
	free(new->name);
	free(new->cache);
}

/* Uses errno. */
static struct error *addition_failure(const struct addition *new)
{
	return error_errno("cannot add %s to the cache %s", new->entry->path, new->cache);
}

static void addition_lock_entry(struct addition *new)
{
	new->ledger = ledger_open(new->own, &new->entry->id, 0);

	struct cache_files files = cache_files_of(new->cache, &new->entry->id);
	bool is_untouched = !files.fingerprint || files.fingerprint == new->ledger.fingerprint;

	new->is_recorders = is_untouched &&new->ledger.claims.len;
}

/* The entry's link comes last, as it tells perf that the entry is complete. */
static bool move_into_entry(const struct addition *new)
{
	struct build_id_text hex = build_id_hex(&new->entry->id);
	AUTO_CLOSE int links = open_links(new->root, &hex, true);

	if (links < 0)
		return false;

	AUTO_FREE char *linked = linked_directory(links, hex.text + 2);
	AUTO_CLOSE int home = linked ? descend(new->root, linked, false) : -1;

	if (home >= 0)
		return !renameat(new->own, new->name, home, new->kind);

	const char *path = new->entry->path + strspn(new->entry->path, "/");
	AUTO_FREE char *target = xasprintf(LINK_PREFIX "%s/%s", path, hex.text);

	home = descend(new->root, target + strlen(LINK_PREFIX), true);
	if (home < 0 || renameat(new->own, new->name, home, new->kind))
		return false;
	if (linked)
		unlinkat(links, hex.text + 2, 0);
	return !symlinkat(target, links, hex.text + 2) || errno == EEXIST;
}

static struct error *addition_publish(struct addition *new)
{
	/* The removal of another entry can take away a directory that has just been made. */
	for (int tries = 1; !move_into_entry(new); tries++)
		if (errno != ENOENT || tries == 5)
			return addition_failure(new);
	new->ledger.fingerprint =
		new->is_recorders ? cache_files_of(new->cache, &new->entry->id).fingerprint : 0;
	ledger_save(&new->ledger);
	return NULL;
}

struct error *cache_store(const char *chosen, const struct cache_entry *entry, const char *kind,
			  const void *bytes, size_t size)
{
	AUTO(addition_end) struct addition new = addition_begin(chosen, entry, kind);

	if (new.fd < 0 || !file_write(new.fd, bytes, size))
		return addition_failure(&new);
	addition_lock_entry(&new);
	return addition_publish(&new);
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

static struct error *write_image(const struct addition *new, const struct cache_copy *copy,
				 struct image **made)
{
	AUTO_FREE char *path = xasprintf("%s/" OWN_DIRECTORY "/%s", new->cache, new->name);
	const struct image *image = copy->image;

	if (new->fd < 0)
		return addition_failure(new);

	bool cloned = clone_file(new->fd, image);

	/* EFAULT is for an original that has shrunk. */
	if (!cloned && !file_write(new->fd, image->bytes, image->size) && errno != EFAULT)
		return addition_failure(new);
	error_free(image_open(path, made));
	if (!*made || !(cloned || is_true_copy(*made, copy)))
		return error_new("%s changed while it was being cached", copy->entry.path);
	return NULL;
}

static void retire_cached(const struct addition *new, u64 until)
{
	AUTO_FREE char *retired = xasprintf(RETIRED_PREFIX "%llu", until);
	struct build_id_text hex = build_id_hex(&new->entry->id);
	AUTO_CLOSE int links = open_links(new->root, &hex, false);
	AUTO_FREE char *place = linked_directory(links, hex.text + 2);
	AUTO_CLOSE int home = place ? descend(new->root, place, false) : -1;

	renameat(home, CACHE_ELF, home, retired);
}

struct error *cache_store_image(const char *chosen, const struct cache_copy *copy, int *fd)
{
	AUTO(addition_end)
	struct addition new = addition_begin(chosen, &copy->entry, kind_of(copy->image));
	AUTO(image_drop) struct image *made = NULL;

	TRY(write_image(&new, copy, &made));
	addition_lock_entry(&new);

	AUTO(image_drop) struct image *cached = open_cached(chosen, &copy->entry.id, new.kind);

	if (cached && !strcmp(new.kind, CACHE_ELF) && images_are_namesakes(cached, made))
		retire_cached(&new, copy->since);
	if (copy->force || !is_as_good(cached, made))
		TRY(addition_publish(&new));
	if (fd)
		*fd = TAKE_FD(new.fd);
	return NULL;
}

/* The oldest first. */
static void list_retired(const char *chosen, const struct build_id *id, struct arena *arena,
			 name_vec *names)
{
	AUTO_FREE char *directory = cache_path(chosen, id, "");
	AUTO_VEC name_vec all = { 0 };

	file_list(directory, arena, &all);
	vec_foreach(name, &all)
		if (starts_with(*name, RETIRED_PREFIX))
			vec_push(names, *name);
}

char *cache_path_as_of(const char *chosen, const struct build_id *id, const char *kind, u64 time)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec names = { 0 };

	if (!strcmp(kind, CACHE_ELF))
		list_retired(chosen, id, &arena, &names);
	vec_foreach(name, &names)
		if (time && time < strtoull(*name + strlen(RETIRED_PREFIX), NULL, 10))
			return cache_path(chosen, id, *name);
	return cache_path(chosen, id, kind);
}

/* Removes the directories above an entry that are now empty. */
static void prune(int root, char *place)
{
	for (char *slash = strrchr(place, '/'); slash; slash = strrchr(place, '/')) {
		*slash = '\0';
		AUTO_CLOSE int parent = descend(root, place, false);

		if (unlinkat(parent, slash + 1, AT_REMOVEDIR))
			return;
	}
	unlinkat(root, place, AT_REMOVEDIR);
}

struct error *cache_remove_locked(const char *chosen, const struct build_id *id)
{
	struct build_id_text hex = build_id_hex(id);
	AUTO_FREE char *directory = cache_directory(chosen);
	AUTO_CLOSE int root = open_root(directory, false);
	AUTO_CLOSE int links = open_links(root, &hex, false);
	AUTO_FREE char *place = linked_directory(links, hex.text + 2);

	if (!place)
		return error_new("build id %s is not in the cache %s", hex.text, directory);

	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec retired = { 0 };

	list_retired(chosen, id, &arena, &retired);
	if (unlinkat(links, hex.text + 2, 0))
		return error_errno("cannot remove %s from the cache %s", hex.text, directory);

	AUTO_CLOSE int home = descend(root, place, false);

	for (size_t i = 0; i < ARRAY_SIZE(cache_kinds); i++)
		unlinkat(home, cache_kinds[i], 0);
	vec_foreach(name, &retired)
		unlinkat(home, *name, 0);
	unlinkat(home, "probes", 0); /* perf's */
	prune(root, place);

	AUTO_CLOSE int own = descend(root, OWN_DIRECTORY, false);

	ledger_delete(own, id);
	return NULL;
}

struct error *cache_remove(const char *chosen, const struct build_id *id)
{
	AUTO_CLOSE int own = cache_open_own(chosen, false);
	AUTO(ledger_close) struct ledger ledger = ledger_open(own, id, 0);

	return cache_remove_locked(chosen, id);
}

/* Removes the files in DIR/.mprof whose names have a prefix, but none that is locked. */
static void remove_own(const char *chosen, const char *prefix)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_FREE char *directory = cache_directory(chosen);
	AUTO_CLOSE int own = cache_open_own(chosen, false);
	AUTO_VEC name_vec names = { 0 };

	file_list(arena_printf(&arena, "%s/" OWN_DIRECTORY, directory), &arena, &names);
	vec_foreach(name, &names) {
		if (!starts_with(*name, prefix))
			continue;

		AUTO_CLOSE int fd = openat(own, *name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

		if (fd < 0 || !flock(fd, LOCK_EX | LOCK_NB))
			unlinkat(own, *name, 0);
	}
}

void cache_remove_abandoned(const char *chosen)
{
	remove_own(chosen, SCRATCH_PREFIX);
}

/* Release 0.1.0 made its copies as PATH/HEX/.new-*, where no link need lead. */
static int remove_if_old_copy(const char *path, const struct stat *status, int type,
			      struct FTW *position)
{
	AUTO_FREE char *parent = xstrndup(path, MAX(position->base - 1, 0));
	struct build_id id;

	if (type == FTW_F && starts_with(path + position->base, ".new-") &&
	    build_id_parse(path_base(parent), &id) && !unlink(path))
		rmdir(parent);
	return 0;
}

void cache_remove_remains(const char *chosen)
{
	AUTO_FREE char *directory = cache_directory(chosen);
	AUTO_FREE char *top = xasprintf("%s/.", directory); /* which may itself be a link */

	remove_own(chosen, "");
	nftw(top, remove_if_old_copy, 16, FTW_PHYS); /* NOLINT(concurrency-mt-unsafe) */
}

void cache_list(const char *chosen, struct arena *arena, cache_entry_vec *entries)
{
	AUTO_FREE char *directory = cache_directory(chosen);
	AUTO_VEC name_vec names = { 0 };

	for (unsigned first = 0; first <= UINT8_MAX; first++) {
		const char *links = arena_printf(arena, "%s/.build-id/%02x", directory, first);

		names.len = 0;
		file_list(links, arena, &names);
		vec_foreach(name, &names) {
			AUTO_FREE char *place = linked_directory(
				AT_FDCWD, arena_printf(arena, "%s/%s", links, *name));
			char *slash = place ? strrchr(place, '/') : NULL;
			struct cache_entry entry;

			if (!slash ||
			    !build_id_parse(arena_printf(arena, "%02x%s", first, *name), &entry.id))
				continue;
			*slash = '\0';
			entry.path = arena_printf(arena, "%s%s",
						  *place == '[' || *place == '/' ? "" : "/", place);
			vec_push(entries, entry);
		}
	}
}
