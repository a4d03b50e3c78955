#include "util/binary/cache_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/cache.h"

int cache_open_root(const char *directory, bool create)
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
int cache_descend(int root, const char *path, bool create)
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
	AUTO_CLOSE int root = cache_open_root(directory, create);

	return cache_descend(root, CACHE_OWN_DIRECTORY, create);
}

int cache_open_links(int root, const struct build_id_text *hex, bool create)
{
	AUTO_FREE char *path = xasprintf(".build-id/%.2s", hex->text);

	return cache_descend(root, path, create);
}

char *cache_read_link(int links, const char *name)
{
	char target[PATH_MAX] = { 0 };

	if (readlinkat(links, name, target, sizeof(target) - 1) < 0 ||
	    !starts_with(target, CACHE_LINK_PREFIX))
		return NULL;
	return xstrdup(target + strlen(CACHE_LINK_PREFIX));
}

int cache_open_entry(int root, const struct build_id *id)
{
	struct build_id_text hex = build_id_hex(id);
	AUTO_CLOSE int links = cache_open_links(root, &hex, false);
	AUTO_FREE char *place = cache_read_link(links, hex.text + 2);

	return place ? cache_descend(root, place, false) : -1;
}
