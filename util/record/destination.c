#include "util/record/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "util/base/log.h"

static bool is_named(int fd, const char *path)
{
	struct stat opened, named;

	return !fstat(fd, &opened) && !stat(path, &named) && opened.st_dev == named.st_dev &&
	       opened.st_ino == named.st_ino;
}

/* Locks the file at `path`, if there is one that can be. False if another recorder has it. */
static bool lock_previous(const char *path, int *fd)
{
	error_free(file_open_regular(path, fd));
	if (*fd < 0)
		return true;
	if (flock(*fd, LOCK_EX | LOCK_NB))
		return errno != EWOULDBLOCK;
	return is_named(*fd, path);
}

struct error *destination_open(struct output *output, const char *path)
{
	AUTO_CLOSE int previous = -1;

	TRY(output_open(output, path, 0600));
	if (!output->temporary)
		return NULL;
	flock(fileno(output->stream), LOCK_EX | LOCK_NB);
	if (!lock_previous(output->path, &previous))
		return error_hint(error_new("another mprof is recording to %s", path),
				  "Give this recording a name of its own with -o.");
	return NULL;
}

/* Only if nothing has the name. A file system that cannot promise that gets a plain rename. */
static bool publish_if_free(struct output *output)
{
	if (renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->path, RENAME_NOREPLACE))
		return errno != EEXIST;
	free(TAKE(output->temporary));
	return true;
}

struct error *destination_take_name(struct output *output)
{
	if (!output->temporary)
		return NULL;

	AUTO_FREE char *old = xasprintf("%s.old", output->path);
	AUTO_CLOSE int previous = -1;
	bool is_ours = publish_if_free(output);

	if (!is_ours && lock_previous(output->path, &previous)) {
		if (rename(output->path, old) && errno != ENOENT)
			return error_errno("cannot move %s to %s", output->path, old);
		is_ours = publish_if_free(output);
	}
	/* Two recorders started at once, and this one's workload is running already. */
	if (!is_ours) {
		AUTO_FREE char *wanted = output->path;

		output->path = xasprintf("%s.%d", wanted, getpid());
		log_note("another mprof is recording to %s, so this one writes %s", wanted,
			 output->path);
	}
	return output_publish(output);
}

struct error *destination_follow(struct output *output)
{
	int fd = fileno(output->stream);

	if (is_named(fd, output->path))
		return NULL;

	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
	AUTO_FREE char *path = realpath(link, NULL);

	if (!path || !is_named(fd, path))
		return error_hint(error_new("%s was deleted or replaced while it was being written",
					    output->path),
				  "Record again, to a name that nothing else uses.");
	free(output->path);
	output->path = TAKE(path);
	return NULL;
}
