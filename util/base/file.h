/* Reading files that may be anything, and writing files that appear whole or not at all. */
#pragma once

#include <sys/stat.h>

#include "util/base/arena.h"
#include "util/base/buffer.h"
#include "util/base/error.h"

/* Opens a regular file to read. A FIFO or device is refused unopened, so it cannot block. */
MUST_USE struct error *file_open_regular(const char *path, int *fd);
/*
 * Opens a file to read and write, and waits for its flock(). One that is deleted meanwhile is
 * opened again. `flags` may be O_CREAT. Returns -1 with errno set if it fails.
 */
int file_open_locked(int directory, const char *name, int flags);
/* Appends all of a file or pipe, up to `limit` bytes. */
MUST_USE struct error *file_read_fd(int fd, const char *name, size_t limit, struct buffer *out);
/* Appends all of a regular file, /proc and /sys included, up to 4 GiB. */
MUST_USE struct error *file_read(const char *path, struct buffer *out);
/* A small file's text without trailing blanks, for the caller to free; NULL if unreadable. */
char *file_text(const char *path_format, ...) PRINTF(1, 2);
/* The number in a sysctl or sysfs file. */
s64 file_number(const char *path, s64 fallback);
/* Appends the names in a directory that do not start with a dot, sorted. */
void file_list(const char *directory, struct arena *arena, name_vec *names);
/* Whether a file is the current user's or root's. */
bool file_owner_is_trusted(const struct stat *status);
/* Whether writing to `output` would replace `input`. Either may be NULL, or "-" for a stream. */
bool file_would_replace(const char *output, const char *input);
/* Writes everything, or returns false with errno set: EINTR if two signals saw no progress. */
MUST_USE bool file_write(int fd, const void *bytes, size_t size);

/*
 * Makes the lost pages of a mapped file that shrank read as zeros, not raise SIGBUS.
 * The count tells a reader that what it has just read may be such zeros.
 */
void file_survive_truncation(void);
unsigned file_truncations(void);

/* A result on its way to stdout (no path, or "-") or to a file that is replaced on success. */
struct output {
	FILE *stream;
	char *path, *temporary;
};

MUST_USE struct error *output_open(struct output *output, const char *path, unsigned mode);
/* Gives the file its name now, for a writer that keeps it valid as it goes. */
MUST_USE struct error *output_publish(struct output *output);
MUST_USE struct error *output_commit(struct output *output);
/* For AUTO: removes what was not committed. */
void output_drop(struct output *output);
