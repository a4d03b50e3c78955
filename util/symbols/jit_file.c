#include "util/symbols/jit_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/proc.h"
#include "util/base/text.h"
#include "util/binary/cache.h"
#include "util/binary/cache_limit.h"
#include "util/binary/locate.h"
#include "util/format/feature.h"

#define MAX_FILE_SIZE (4ULL << 30)
/* How often to look for a map that has not appeared. */
#define RETRY_INTERVAL (20 * NSEC_PER_MSEC)

/* The process that writes a file, as it was seen while it ran. */
struct jit_writer {
	int directory; /* shared through the set */
	const char *file_name;
	u32 uid;
	u64 started_at;

	/* For a perf map. */
	struct map_watch *watch;
	u64 sampled_at, retry_at;
	const char *working_directory;
	bool was_asked;        /* see jit_file_remember() */
	const char *all_lines; /* of a map that was written anew, if the cache does not have them */
};

/* A wall-clock time just before a process started; 0 if it is gone. */
static u64 process_start(s32 pid)
{
	u64 started_at = proc_started_at(pid);

	return started_at ? started_at - NSEC_PER_SEC : 0;
}

/* One descriptor for each directory, however many processes write there. */
static int share_directory(struct binaries *set, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -1;

	struct map_entry *entry =
		map_entry(&set->jit_directories, hash_u64(status.st_dev) ^ status.st_ino);

	if (!entry->pointer) {
		entry->pointer = arena_alloc(&set->arena, sizeof(int));
		*(int *)entry->pointer = TAKE_FD(fd);
	}
	return *(int *)entry->pointer;
}

static void find_writer(struct binary *binary, s32 pid)
{
	const char *path = binary->key.path, *name = path_base(path);
	struct proc_status status = proc_status(pid);
	AUTO_FREE char *directory =
		xasprintf("/proc/%d/root%.*s", pid, (int)MAX(name - path - 1, 1), path);
	int fd = status.pid ? share_directory(binary->set, directory) : -1;

	if (fd < 0)
		return;
	if (binary_is_perf_map(binary))
		name = arena_printf(&binary->arena, "perf-%u.map", status.inner_pid ?: (u32)pid);

	struct jit_writer *writer = arena_alloc(&binary->arena, sizeof(*writer));

	*writer = (struct jit_writer){ fd, name, status.file_uid, process_start(pid) };
	if (binary_is_perf_map(binary)) {
		AUTO_FREE char *working = proc_directory(pid);

		writer->watch = map_watch_new(fd, name, writer->uid, writer->started_at);
		writer->working_directory = working ? arena_intern(&binary->arena, working) : NULL;
	}
	binary->jit_writer = writer;
}

void jit_file_hold(struct binary *binary, s32 pid)
{
	if (!binary->jit_writer)
		find_writer(binary, pid);
	if (binary->jit_writer && binary->jit_writer->watch)
		map_watch_begin(binary->jit_writer->watch);
}

void jit_file_let_go(struct binary *binary)
{
	if (binary->jit_writer && binary->jit_writer->watch)
		map_watch_pause(binary->jit_writer->watch);
}

const char *jit_file_working_directory(const struct binary *binary)
{
	return binary->jit_writer ? binary->jit_writer->working_directory : NULL;
}

void jit_file_note_sample(struct binary *binary, u64 time)
{
	struct jit_writer *writer = binary->jit_writer;

	if (!writer)
		return;
	writer->sampled_at = time;
	if (time >= writer->retry_at) {
		writer->retry_at = clock_now(CLOCK_MONOTONIC) + RETRY_INTERVAL;
		map_watch_begin(writer->watch);
	}
}

bool jit_file_may_grow(const struct binary *binary)
{
	return binary->set->live && !binary_id(binary)->size;
}

u64 jit_file_batches(const struct binary *binary, map_batch_vec *batches)
{
	const struct jit_writer *writer = binary->jit_writer;
	bool may_grow = jit_file_may_grow(binary);

	if (!writer || !writer->watch)
		return UINT64_MAX;
	/* Such lines are older than their batches, which matters once the past is to be named. */
	if (!may_grow && (writer->was_asked || map_watch_was_rewritten(writer->watch, NULL)))
		return UINT64_MAX;
	map_watch_update(writer->watch, batches);
	return may_grow ? UINT64_MAX : writer->sampled_at;
}

/* As much as a report can know of when the process started: it was no earlier than this. */
static u64 earliest_start(const struct binary *binary)
{
	const struct header *header = binary->set->header;
	u64 began = header ? feature_wall_time(header, 0) : 0, mapped_at = binary->known.mapped_at;

	if (!mapped_at || (began && mapped_at > began))
		return began;

	/* It may have run for long before the recording, and may be running still. */
	u64 started = process_start(jit_path_pid(binary->key.path)), booted = clock_booted_at();

	if (started && started <= mapped_at)
		return started;
	return booted <= mapped_at ? booted : 0;
}

static bool is_writers(const struct binary *binary, u32 owner)
{
	const struct header *header = binary->set->header;

	if (binary->jit_writer)
		return owner == binary->jit_writer->uid;
	return owner == geteuid() || owner == (header ? header->owner : 0);
}

static enum rejection check_original(const struct binary *binary, const struct stat *status)
{
	const struct jit_writer *writer = binary->jit_writer;
	u64 earliest = writer ? writer->started_at : earliest_start(binary);

	if (!S_ISREG(status->st_mode) || status->st_nlink > 1)
		return REJECT_NOT_REGULAR;
	if (!is_writers(binary, status->st_uid))
		return REJECT_OTHER_OWNER;
	if (!writer && !binaries_from_this_host(binary->set))
		return REJECT_OTHER_HOST;
	/* An older file was left by an earlier process with the same pid. */
	return (u64)status->st_mtime < earliest / NSEC_PER_SEC ? REJECT_STALE : NOT_REJECTED;
}

/* Gives a file's status, and opens it only if it is regular, as a device could act on that. */
static bool look_and_open(int directory, const char *name, int *fd, struct stat *status)
{
	if (fstatat(directory, name, status, AT_SYMLINK_NOFOLLOW))
		return false;
	if (!S_ISREG(status->st_mode))
		return true;
	*fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	/* It may have been replaced in between. */
	return *fd >= 0 && !fstat(*fd, status);
}

static int open_original(struct binary *binary)
{
	const struct jit_writer *writer = binary->jit_writer;
	struct attempt attempt = { binary->key.path };
	AUTO_CLOSE int fd = -1;
	struct stat status;

	if (look_and_open(writer ? writer->directory : AT_FDCWD,
			  writer ? writer->file_name : binary->key.path, &fd, &status)) {
		attempt.rejection = check_original(binary, &status);
	} else {
		attempt.rejection = REJECT_UNREADABLE;
		attempt.detail = strerror(errno);
	}

	const struct search *search = search_of(binary);

	/* A live process's file is sought again and again, but only a first success is news. */
	if (!search->attempts.len ||
	    (!attempt_is_rejected(&attempt) && attempt_is_rejected(&vec_last(&search->attempts))))
		search_note(binary, attempt);
	return attempt_is_rejected(&attempt) ? -1 : TAKE_FD(fd);
}

static struct error *read_rest(const struct binary *binary, int fd, struct buffer *contents)
{
	return file_read_fd(fd, binary->key.path, MAX_FILE_SIZE, contents);
}

/* The id's last four bytes depend only on the size. */
static struct build_id content_id(const char *bytes, size_t size)
{
	u64 first = hash_bytes(bytes, size, 1);
	u64 words[] = { first, hash_bytes(bytes, size, first), hash_u64(size) };

	return build_id_from(words, sizeof(words));
}

static bool may_be_recorded_size(const struct binary *binary, size_t size)
{
	u32 hash = hash_u64(size);

	return !memcmp(&hash, binary_id(binary)->bytes + 2 * sizeof(u64), sizeof(hash));
}

/* Finds how much of the start of `contents` is what was recorded. */
static bool find_recorded_size(const struct binary *binary, const struct buffer *contents,
			       size_t *size)
{
	for (*size = contents->len; *size != SIZE_MAX; --*size) {
		if (!may_be_recorded_size(binary, *size))
			continue;

		struct build_id id = content_id(contents->items, *size);

		if (build_id_equal(&id, binary_id(binary)))
			return true;
	}
	return false;
}

void jit_file_remember(struct binary *binary)
{
	struct jit_writer *writer = binary->jit_writer;

	if (!writer)
		return;
	writer->was_asked = true;
	map_watch_was_rewritten(writer->watch, NULL);
}

struct error *jit_file_keep(struct binary *binary)
{
	const struct search_options *options = &binary->set->options;
	struct jit_writer *writer = binary->jit_writer;
	AUTO_VEC struct buffer contents = { 0 };
	AUTO_CLOSE int fd = open_original(binary);

	if (fd < 0)
		return NULL;

	bool was_rewritten =
		writer && writer->watch && map_watch_was_rewritten(writer->watch, &contents);

	TRY(read_rest(binary, fd, &contents));
	if (was_rewritten && !options->keep_in_cache)
		writer->all_lines = arena_strndup(&binary->arena, contents.items, contents.len);

	struct cache_entry entry = { content_id(contents.items, contents.len), binary->key.path };

	if (options->keep_in_cache) {
		TRY(cache_claim(binary->set->claims, &entry.id));
		TRY(cache_store(options->cache, &entry, CACHE_JIT, contents.items, contents.len));
	}
	binary_learn_id(binary, entry.id);
	return NULL;
}

int jit_file_open_grown(struct binary *binary)
{
	bool may_have_grown = binary_is_jitdump(binary) && binary_id(binary)->size;
	AUTO_CLOSE int fd = may_have_grown ? open_original(binary) : -1;
	AUTO_VEC struct buffer contents = { 0 };
	struct stat status;
	size_t size;

	if (fd < 0 || fstat(fd, &status) || may_be_recorded_size(binary, status.st_size))
		return -1;
	error_free(read_rest(binary, fd, &contents));
	if (!find_recorded_size(binary, &contents, &size) || lseek(fd, 0, SEEK_SET))
		return -1;
	return TAKE_FD(fd);
}

static int open_text(const char *text)
{
	AUTO_CLOSE int fd = memfd_create("perf map", MFD_CLOEXEC);

	if (fd < 0 || !file_write(fd, text, strlen(text)) || lseek(fd, 0, SEEK_SET))
		return -1;
	return TAKE_FD(fd);
}

/* A descriptor, or -1 with the reason in the binary's search. */
static int open_contents(struct binary *binary)
{
	if (binary->jit_writer && binary->jit_writer->all_lines)
		return open_text(binary->jit_writer->all_lines);
	if (!binary_id(binary)->size)
		return open_original(binary);

	int fd = jit_file_open_grown(binary);

	if (fd >= 0)
		return fd;

	AUTO_FREE char *cached =
		cache_path(binary->set->options.cache, binary_id(binary), CACHE_JIT);
	AUTO(error_drop) struct error *err = file_open_regular(cached, &fd);

	if (err) {
		search_note(binary, (struct attempt){ cached, REJECT_UNREADABLE,
						      .detail = strerror(err->code) });
		return open_original(binary);
	}
	search_note(binary, (struct attempt){ cached });
	return fd;
}

/* It is opened each time, as a descriptor for each short-lived runtime would soon be too many. */
static void read_growing_map(struct binary *binary, size_t parsed, struct buffer *contents)
{
	struct map_watch *watch = binary->jit_writer ? binary->jit_writer->watch : NULL;
	AUTO_CLOSE int fd = watch && parsed ? -1 : open_original(binary);

	if (watch && (parsed || fd >= 0))
		map_watch_read(watch, parsed, contents);
	else if (fd >= 0 && lseek(fd, (off_t)(parsed + contents->len), SEEK_SET) >= 0)
		error_free(read_rest(binary, fd, contents));
}

void jit_file_read(struct binary *binary, int *fd, size_t parsed, struct buffer *contents)
{
	bool may_grow = jit_file_may_grow(binary);

	if (may_grow && binary_is_perf_map(binary)) {
		read_growing_map(binary, parsed, contents);
		return;
	}
	if (*fd < 0)
		*fd = open_contents(binary);
	if (*fd >= 0)
		error_free(read_rest(binary, *fd, contents));
	if (!may_grow)
		fd_drop(fd);
}

bool jit_file_match(const struct binary *binary, struct buffer *contents)
{
	size_t size = contents->len;

	if (binary_id(binary)->size && !find_recorded_size(binary, contents, &size))
		return false;
	if (binary_is_perf_map(binary))
		contents->len = size;
	return true;
}
