#include "util/binary/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

#include "util/base/cursor.h"
#include "util/base/file.h"
#include "util/base/text.h"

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

/* A name to write under, which no other thread or process is using. */
static char *scratch_name(void)
{
	return xasprintf(".new-%d-%llx", gettid(), clock_now(CLOCK_REALTIME));
}

/* Renames a scratch file if it is `ready`, and else removes it. A failure leaves errno set. */
static bool publish(int directory, const char *scratch, const char *name, bool ready)
{
	if (ready && !renameat(directory, scratch, directory, name))
		return true;

	int cause = errno;

	unlinkat(directory, scratch, 0);
	errno = cause;
	return false;
}

/* `origin`, if not NULL, is the file that the bytes are mapped from. */
static struct error *store(const char *directory, const struct cache_entry *entry, const char *kind,
			   const void *bytes, size_t size, const struct image *origin)
{
	struct build_id_text hex = build_id_hex(&entry->id);
	AUTO_CLOSE int root = open_root(directory, true);
	AUTO_CLOSE int links = open_links(root, &hex, true);
	AUTO_FREE char *scratch = scratch_name();

	if (links < 0)
		return error_errno("cannot write to the cache %s", directory);

	AUTO_FREE char *place = linked_directory(links, hex.text + 2);
	AUTO_CLOSE int home = place ? descend(root, place, false) : -1;
	bool linked = home >= 0;

	if (!linked) {
		free(place);
		place = xasprintf("%s/%s", entry->path + strspn(entry->path, "/"), hex.text);
		home = descend(root, place, true);
	}
	AUTO_FREE char *target = xasprintf(LINK_PREFIX "%s", place);
	AUTO_CLOSE int fd =
		home < 0 ? -1
			 : openat(home, scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool written = fd >= 0 && file_write(fd, bytes, size);

	if (origin && !image_is_intact(origin)) {
		publish(home, scratch, kind, false);
		return error_new("%s changed while it was being cached", entry->path);
	}

	bool stored = fd >= 0 && publish(home, scratch, kind, written);

	if (stored && !linked)
		stored = publish(links, scratch, hex.text + 2, !symlinkat(target, links, scratch));
	if (!stored)
		return error_errno("cannot add %s to the cache %s", entry->path, directory);
	return NULL;
}

struct error *cache_store(const char *chosen, const struct cache_entry *entry, const char *kind,
			  const void *bytes, size_t size)
{
	AUTO_FREE char *directory = cache_directory(chosen);

	return store(directory, entry, kind, bytes, size, NULL);
}

const char *cache_kind_of(const struct image *image)
{
	if (starts_with(image->path, "[vdso"))
		return CACHE_VDSO;
	return image->has_code ? CACHE_ELF : CACHE_DEBUG;
}

static bool is_good_copy(const char *path, const struct image *image)
{
	AUTO(image_drop) struct image *copy = NULL;
	AUTO(error_drop) struct error *err = image_open(path, &copy);

	/* perf hard-links files in, and such an entry changes with its original. */
	return copy && build_id_equal(&copy->id, &image->id) && copy->status.st_nlink == 1 &&
	       copy->has_code >= image->has_code && copy->size >= image->size;
}

struct error *cache_store_image(const char *chosen, const char *path, const struct image *image,
				bool force)
{
	const char *kind = cache_kind_of(image);
	AUTO_FREE char *directory = cache_directory(chosen);
	AUTO_FREE char *existing = cache_path(chosen, &image->id, kind);

	if (!image->id.size)
		return error_hint(error_new("%s has no build id, so it cannot be cached", path),
				  "Link it with -Wl,--build-id.");
	if (!force && is_good_copy(existing, image))
		return NULL;
	return store(directory, &(struct cache_entry){ image->id, path }, kind, image->bytes,
		     image->size, image);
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

void cache_retire_namesake(const char *chosen, const struct image *image, u64 now)
{
	AUTO_FREE char *existing = cache_path(chosen, &image->id, CACHE_ELF);
	AUTO(image_drop) struct image *copy = NULL;

	if (names_of(image).left)
		error_free(image_open(existing, &copy));
	if (!copy || !images_are_namesakes(copy, image))
		return;

	AUTO_FREE char *directory = cache_directory(chosen);
	AUTO_FREE char *retired = xasprintf(RETIRED_PREFIX "%llu", now);
	struct build_id_text hex = build_id_hex(&image->id);
	AUTO_CLOSE int root = open_root(directory, false);
	AUTO_CLOSE int links = open_links(root, &hex, false);
	AUTO_FREE char *place = linked_directory(links, hex.text + 2);
	AUTO_CLOSE int home = place ? descend(root, place, false) : -1;

	renameat(home, CACHE_ELF, home, retired);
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

struct error *cache_remove(const char *chosen, const struct build_id *id)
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
	return NULL;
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
