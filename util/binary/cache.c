#include "util/binary/cache.h"

#include <fcntl.h>
#include <ftw.h>
#include <pwd.h>
#include <sys/file.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/cache_tree.h"
#include "util/binary/ledger.h"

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

/* The oldest first. */
static void list_retired(const char *chosen, const struct build_id *id, struct arena *arena,
			 name_vec *names)
{
	AUTO_FREE char *directory = cache_path(chosen, id, "");
	AUTO_VEC name_vec all = { 0 };

	file_list(directory, arena, &all);
	vec_foreach(name, &all)
		if (starts_with(*name, CACHE_RETIRED_PREFIX))
			vec_push(names, *name);
}

char *cache_path_as_of(const char *chosen, const struct build_id *id, const char *kind, u64 time)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec names = { 0 };

	if (!strcmp(kind, CACHE_ELF))
		list_retired(chosen, id, &arena, &names);
	vec_foreach(name, &names)
		if (time && time < strtoull(*name + strlen(CACHE_RETIRED_PREFIX), NULL, 10))
			return cache_path(chosen, id, *name);
	return cache_path(chosen, id, kind);
}

/* Removes the directories above an entry that are now empty. */
static void prune(int root, char *place)
{
	for (char *slash = strrchr(place, '/'); slash; slash = strrchr(place, '/')) {
		*slash = '\0';
		AUTO_CLOSE int parent = cache_descend(root, place, false);

		if (unlinkat(parent, slash + 1, AT_REMOVEDIR))
			return;
	}
	unlinkat(root, place, AT_REMOVEDIR);
}

struct error *cache_remove_locked(const char *chosen, const struct build_id *id)
{
	struct build_id_text hex = build_id_hex(id);
	AUTO_FREE char *directory = cache_directory(chosen);
	AUTO_CLOSE int root = cache_open_root(directory, false);
	AUTO_CLOSE int links = cache_open_links(root, &hex, false);
	AUTO_FREE char *place = cache_read_link(links, hex.text + 2);

	if (!place)
		return error_new("build id %s is not in the cache %s", hex.text, directory);

	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec retired = { 0 };

	list_retired(chosen, id, &arena, &retired);
	if (unlinkat(links, hex.text + 2, 0))
		return error_errno("cannot remove %s from the cache %s", hex.text, directory);

	AUTO_CLOSE int home = cache_descend(root, place, false);

	for (size_t i = 0; i < ARRAY_SIZE(cache_kinds); i++)
		unlinkat(home, cache_kinds[i], 0);
	vec_foreach(name, &retired)
		unlinkat(home, *name, 0);
	unlinkat(home, "probes", 0); /* perf's */
	prune(root, place);

	AUTO_CLOSE int own = cache_descend(root, CACHE_OWN_DIRECTORY, false);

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

	file_list(arena_printf(&arena, "%s/" CACHE_OWN_DIRECTORY, directory), &arena, &names);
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
	remove_own(chosen, CACHE_SCRATCH_PREFIX);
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
			AUTO_FREE char *place = cache_read_link(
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
