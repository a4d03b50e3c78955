#include "util/base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/text.h"

#define LEAST_READ 4096

struct error *file_open_regular(const char *path, int *fd)
{
	struct stat status;

	if (stat(path, &status))
		return error_errno("cannot open %s", path);
	if (S_ISREG(status.st_mode)) {
		/* The flags and the second look cover a file swapped in meanwhile. */
		AUTO_CLOSE int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

		if (opened < 0 || fstat(opened, &status))
			return error_errno("cannot open %s", path);
		if (S_ISREG(status.st_mode)) {
			*fd = TAKE_FD(opened);
			return NULL;
		}
	}
	return error_new("%s is not a regular file", path);
}

int file_open_locked(int directory, const char *name, int flags)
{
	for (;;) {
		AUTO_CLOSE int fd =
			openat(directory, name, flags | O_RDWR | O_NOFOLLOW | O_CLOEXEC, 0600);
		struct stat status;

		if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) || fstat(fd, &status))
			return -1;
		if (status.st_nlink)
			return TAKE_FD(fd);
	}
}

static off_t file_size(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : status.st_size;
}

struct error *file_read_fd(int fd, const char *name, size_t limit, struct buffer *out)
{
	size_t expected = lseek(fd, 0, SEEK_CUR) == 0 ? file_size(fd) : 0;
	size_t start = out->len;

	if (expected <= limit)
		vec_reserve(out, expected + LEAST_READ);
	while (expected <= limit && out->len - start <= limit) {
		vec_reserve(out, LEAST_READ);
		ssize_t got = read(fd, out->items + out->len, out->capacity - out->len);

		if (!got)
			return NULL;
		if (got < 0 && errno != EINTR)
			return error_errno("cannot read %s", name);
		out->len += MAX(got, 0);
	}
	return error_new("%s is larger than the limit of %s", name, text_size(limit).text);
}

struct error *file_read(const char *path, struct buffer *out)
{
	AUTO_CLOSE int fd = -1;

	TRY(file_open_regular(path, &fd));
	return file_read_fd(fd, path, UINT32_MAX, out);
}

char *file_text(const char *path_format, ...)
{
	AUTO_VEC struct buffer text = { 0 };
	va_list args;

	va_start(args, path_format);
	AUTO_FREE char *path = xvasprintf(path_format, args);
	va_end(args);

	AUTO(error_drop) struct error *err = file_read(path, &text);

	while (text.len && isspace((u8)vec_last(&text)))
		text.len--;
	return err ? NULL : xstrdup(buffer_text(&text));
}

s64 file_number(const char *path, s64 fallback)
{
	AUTO_FREE char *text = file_text("%s", path);
	char *end = text;
	s64 value = text ? strtoll(text, &end, 10) : 0;

	return end == text ? fallback : value;
}

void file_list(const char *directory, struct arena *arena, name_vec *names)
{
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];

		if (*entry->d_name != '.')
			vec_push(names, arena_strndup(arena, entry->d_name, strlen(entry->d_name)));
	}
	free(entries);
}

bool file_would_replace(const char *output, const char *input)
{
	struct stat from, to;

	if (!output || !input || !strcmp(output, "-") || stat(output, &to) || !S_ISREG(to.st_mode))
		return false;

	int failed = strcmp(input, "-") ? stat(input, &from) : fstat(STDIN_FILENO, &from);

	return !failed && from.st_dev == to.st_dev && from.st_ino == to.st_ino;
}

bool file_write(int fd, const void *bytes, size_t size)
{
	bool stalled = false;

	for (const char *at = bytes; size;) {
		ssize_t written = write(fd, at, size);

		if (written < 0 && (errno != EINTR || stalled))
			return false;
		stalled = written < 0;
		at += MAX(written, 0);
		size -= MAX(written, 0);
	}
	return true;
}

static atomic_uint truncations;
static size_t page_size;

static void patch_lost_page(int number, siginfo_t *info, void *context)
{
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;

	truncations++;
	if (info->si_code != BUS_ADRERR ||
	    mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) == MAP_FAILED) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

void file_survive_truncation(void)
{
	struct sigaction action = { .sa_sigaction = patch_lost_page, .sa_flags = SA_SIGINFO };

	page_size = getpagesize();
	sigaction(SIGBUS, &action, NULL);
}

unsigned file_truncations(void)
{
	return truncations;
}

bool file_owner_is_trusted(const struct stat *status)
{
	return status->st_uid == geteuid() || !status->st_uid;
}

/* Someone else's link or FIFO does not count: it is replaced like any file, never written through.
 */
static bool is_special(const char *path)
{
	struct stat status;

	if (lstat(path, &status) || S_ISREG(status.st_mode))
		return false;
	return S_ISDIR(status.st_mode) || file_owner_is_trusted(&status);
}

static bool is_descriptor(const char *path)
{
	return starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/") ||
	       starts_with(path, "/proc/");
}

struct error *output_open(struct output *output, const char *path, unsigned mode)
{
	struct stat status;
	u32 unique = getpid();
	int fd;

	*output = (struct output){ .stream = stdout };
	if (!path || !strcmp(path, "-"))
		return NULL;

	bool in_place = is_special(path);

	/* A link to a regular file is followed, and that file replaced. */
	if (in_place && !is_descriptor(path) && (stat(path, &status) || S_ISREG(status.st_mode))) {
		output->path = realpath(path, NULL);
		in_place = false;
	}
	if (!output->path)
		output->path = xstrdup(path);
	if (in_place) {
		fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
	} else {
		(void)!getrandom(&unique, sizeof(unique), GRND_NONBLOCK);
		output->temporary = xasprintf("%s.%08x.tmp", output->path, unique);
		fd = open(output->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	}
	output->stream = fd < 0 ? NULL : fdopen(fd, "w");
	return output->stream ? NULL : error_errno("cannot write %s", path);
}

struct error *output_publish(struct output *output)
{
	if (output->temporary && rename(output->temporary, output->path))
		return error_errno("cannot write %s", output->path);
	free(TAKE(output->temporary));
	return NULL;
}

struct error *output_commit(struct output *output)
{
	if (output->stream == stdout)
		return NULL;
	if (fflush(output->stream) || ferror(output->stream) || fclose(TAKE(output->stream)))
		return error_errno("cannot write %s", output->path);
	return output_publish(output);
}

void output_drop(struct output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	if (output->temporary)
		unlink(output->temporary);
	free(output->temporary);
	free(output->path);
}
