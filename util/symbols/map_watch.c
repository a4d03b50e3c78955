#include "util/symbols/map_watch.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/map.h"
#include "util/base/proc.h"
#include "util/base/spool.h"
#include "util/base/threads.h"

/* In the long run there is at most one look in this time, though a burst of them is allowed. */
#define LOOK_INTERVAL (20 * NSEC_PER_MSEC)
#define LOOKS_IN_BURST 64
/* For the part of a wake-up that the scheduler does not count. */
#define WAKE_UP_SLACK (NSEC_PER_MSEC / 2)

struct map_watch {
	int directory;
	char *name;
	u32 uid;
	u64 since;
	bool is_watched;
	int descriptor; /* inotify's latest for it */
	u64 inode, looked_at;
	map_batch_vec batches;
	struct spool text; /* the lines that the file has lost, and then the file as it was seen */
	size_t file_start; /* in the text */
	size_t lines_end;  /* of the text's last whole line */
	u64 seen_change;   /* the time of the last change that the text has */
};

static struct {
	bool is_running;
	pthread_t thread;
	int inotify, stop;

	pthread_mutex_t lock; /* over what follows, and every watch */
	VEC(struct map_watch *) all;
	struct map by_descriptor;
} watcher = { .lock = PTHREAD_MUTEX_INITIALIZER };

static bool find_file(const struct map_watch *watch, struct stat *status)
{
	return !fstatat(watch->directory, watch->name, status, AT_SYMLINK_NOFOLLOW) &&
	       S_ISREG(status->st_mode);
}

static void add_text(struct map_watch *watch, const char *bytes, size_t size)
{
	const char *newline = size ? memrchr(bytes, '\n', size) : NULL;

	if (newline)
		watch->lines_end = watch->text.size + (newline + 1 - bytes);
	spool_add(&watch->text, bytes, size);
}

/*
 * Reads the file from an offset on. If it has the text up to `until` in the same place, takes the
 * rest as what follows that.
 */
static bool copy_rest(struct map_watch *watch, int fd, size_t offset, size_t until)
{
	AUTO_VEC struct buffer file = { 0 }, seen = { 0 };

	if (lseek(fd, (off_t)offset, SEEK_SET) < 0)
		return false;
	error_free(file_read_fd(fd, watch->name, UINT32_MAX, &file));
	spool_read(&watch->text, watch->file_start + offset, until, &seen);
	if (seen.len && (file.len < seen.len || memcmp(file.items, seen.items, seen.len)))
		return false;
	spool_cut(&watch->text, until);
	add_text(watch, file.items + seen.len, file.len - seen.len);
	return true;
}

static void copy_contents(struct map_watch *watch, const struct stat *status)
{
	enum {
		OVERLAP = 256 /* that must agree for the file to count as having only grown */
	};
	u64 changed = nanoseconds_of(status->st_mtim);
	size_t seen = watch->text.size - watch->file_start;

	if (status->st_uid != watch->uid || status->st_nlink > 1 || changed < watch->since)
		return;
	if (changed == watch->seen_change && (size_t)status->st_size == seen)
		return;

	AUTO_CLOSE int fd = openat(watch->directory, watch->name,
				   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat opened;

	if (fd < 0 || fstat(fd, &opened) || opened.st_ino != status->st_ino)
		return;
	watch->seen_change = changed;

	bool has_grown = status->st_ino == watch->inode && (size_t)status->st_size > seen;

	if (has_grown && copy_rest(watch, fd, seen - MIN(seen, OVERLAP), watch->text.size))
		return;
	if (copy_rest(watch, fd, 0, watch->lines_end))
		return;
	/* The file no longer starts with the lines that were seen, so it follows them. */
	watch->file_start = watch->lines_end;
	copy_rest(watch, fd, 0, watch->lines_end);
}

/*
 * The scheduler does not count the time that a host takes to wake a virtual CPU. The file's date
 * shows such a delay, as it is before the last write, but seldom by more than two ticks.
 */
static u64 confirm_by_date(u64 quiet_until, const struct stat *status)
{
	u64 clock_offset = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_MONOTONIC);
	u64 written_at = nanoseconds_of(status->st_mtim) - clock_offset;
	struct timespec tick;

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	if (written_at + 2 * nanoseconds_of(tick) < quiet_until)
		return 0;
	return MIN(quiet_until, written_at);
}

/* `quiet_until` is a time up to which the map is known not to have grown since the last look. */
static void look(struct map_watch *watch, u64 quiet_until)
{
	map_batch_vec *batches = &watch->batches;
	u64 began = clock_now(CLOCK_MONOTONIC);
	struct stat status;
	bool exists = find_file(watch, &status);

	if (!exists || status.st_ino != watch->inode)
		watch->is_watched = false;
	if (!exists)
		return;
	copy_contents(watch, &status);

	struct map_batch batch = { watch->text.size, .by = clock_now(CLOCK_MONOTONIC) };

	if (batches->len)
		batch.after = MAX(confirm_by_date(quiet_until, &status), watch->looked_at);
	if (!batches->len || batch.end > vec_last(batches).end)
		vec_push(batches, batch);
	watch->inode = status.st_ino;
	watch->looked_at = began;
}

static void look_at_changed_maps(u64 quiet_until)
{
	/* The events of a file, unlike a directory's, have no names after them. */
	struct inotify_event event;

	pthread_mutex_lock(&watcher.lock);
	for (size_t left = MAX(watcher.by_descriptor.len, 1); left; left--) {
		if (read(watcher.inotify, &event, sizeof(event)) <= 0)
			break;

		struct map_watch *watch = map_get_pointer(&watcher.by_descriptor, event.wd);

		if (watch)
			look(watch, quiet_until);
	}
	pthread_mutex_unlock(&watcher.lock);
}

/*
 * Sleeps until there is an event, and returns a time before it; 0 if that cannot be told. Since the
 * event the thread has been running or waiting for a CPU, and the scheduler counts both.
 */
static u64 await_event(int epoll, int times, u64 *time_awake)
{
	struct epoll_event event;

	if (epoll_wait(epoll, &event, 1, 0))
		return 0;
	/* Unlike poll(), this fails if mprof was stopped meanwhile. */
	if (epoll_wait(epoll, &event, 1, -1) < 0)
		return 0;

	u64 now = clock_now(CLOCK_MONOTONIC), before = *time_awake;

	*time_awake = proc_time_awake(times);
	return *time_awake ? now - (*time_awake - before) - WAKE_UP_SLACK : 0;
}

static void watch_maps(void *context)
{
	AUTO_CLOSE int epoll = epoll_create1(EPOLL_CLOEXEC);
	AUTO_CLOSE int times = proc_open_own_times();
	struct pollfd stop = { watcher.stop, POLLIN };
	struct timespec pause = { 0 };
	u64 time_awake = proc_time_awake(times), paid_until = 0;

	epoll_ctl(epoll, EPOLL_CTL_ADD, watcher.inotify, &(struct epoll_event){ EPOLLIN });
	epoll_ctl(epoll, EPOLL_CTL_ADD, watcher.stop, &(struct epoll_event){ EPOLLIN });
	while (ppoll(&stop, 1, &pause, NULL) <= 0) {
		look_at_changed_maps(await_event(epoll, times, &time_awake));

		u64 now = clock_now(CLOCK_MONOTONIC);

		paid_until = MAX(paid_until, now) + LOOK_INTERVAL;
		pause.tv_nsec = (long)((paid_until - now) / LOOKS_IN_BURST);
	}
}

static void start_watcher(void)
{
	AUTO_CLOSE int inotify = watcher.inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	AUTO_CLOSE int stop = watcher.stop = eventfd(0, EFD_CLOEXEC);

	if (inotify < 0 || stop < 0)
		return;

	AUTO(error_drop)
	struct error *err = thread_start(&watcher.thread, THREAD_MAP_WATCHER, watch_maps, NULL);

	watcher.is_running = !err;
	if (!err)
		inotify = stop = -1;
}

struct map_watch *map_watch_new(int directory, const char *name, u32 uid, u64 since)
{
	struct map_watch *watch = NEW(struct map_watch, directory, xstrdup(name), uid, since);

	pthread_mutex_lock(&watcher.lock);
	vec_push(&watcher.all, watch);
	pthread_mutex_unlock(&watcher.lock);
	return watch;
}

static void unwatch(struct map_watch *watch)
{
	watch->is_watched = false;
	if (map_get_pointer(&watcher.by_descriptor, watch->descriptor) != watch)
		return;
	map_remove(&watcher.by_descriptor, watch->descriptor);
	inotify_rm_watch(watcher.inotify, watch->descriptor);
}

/* Without inotify, each call still takes a look, so the batches are only coarser. */
static void begin(struct map_watch *watch)
{
	struct stat status;

	if (watch->is_watched || !find_file(watch, &status))
		return;
	if (!watcher.is_running)
		start_watcher();

	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d/%s", watch->directory, watch->name);
	int descriptor = -1;

	unwatch(watch);
	/* Removing a file changes its count of links, which is an attribute. */
	if (watcher.is_running)
		descriptor = inotify_add_watch(watcher.inotify, path,
					       IN_MODIFY | IN_ATTRIB | IN_DONT_FOLLOW);
	look(watch, 0);
	watch->descriptor = descriptor;
	watch->is_watched = descriptor >= 0;
	if (watch->is_watched)
		map_entry(&watcher.by_descriptor, descriptor)->pointer = watch;
}

void map_watch_begin(struct map_watch *watch)
{
	pthread_mutex_lock(&watcher.lock);
	begin(watch);
	pthread_mutex_unlock(&watcher.lock);
}

void map_watch_pause(struct map_watch *watch)
{
	pthread_mutex_lock(&watcher.lock);
	unwatch(watch);
	look(watch, 0);
	spool_flush(&watch->text);
	pthread_mutex_unlock(&watcher.lock);
}

void map_watch_update(struct map_watch *watch, map_batch_vec *batches)
{
	pthread_mutex_lock(&watcher.lock);
	look(watch, 0);
	for (size_t i = batches->len; i < watch->batches.len; i++)
		vec_push(batches, watch->batches.items[i]);
	pthread_mutex_unlock(&watcher.lock);
}

void map_watch_read(struct map_watch *watch, size_t from, struct buffer *lines)
{
	pthread_mutex_lock(&watcher.lock);
	look(watch, 0);
	spool_read(&watch->text, from, watch->lines_end, lines);
	pthread_mutex_unlock(&watcher.lock);
}

bool map_watch_was_rewritten(struct map_watch *watch, struct buffer *earlier_lines)
{
	pthread_mutex_lock(&watcher.lock);
	look(watch, 0);

	size_t size = watch->file_start;

	if (earlier_lines)
		spool_read(&watch->text, 0, size, earlier_lines);
	pthread_mutex_unlock(&watcher.lock);
	return size;
}

void map_watch_end_all(void)
{
	if (watcher.is_running) {
		eventfd_write(watcher.stop, 1);
		pthread_join(watcher.thread, NULL);
		close(watcher.stop);
		close(watcher.inotify);
		watcher.is_running = false;
	}
	vec_foreach(watch, &watcher.all) {
		free((*watch)->name);
		vec_free(&(*watch)->batches);
		spool_free(&(*watch)->text);
		free(*watch);
	}
	vec_free(&watcher.all);
	map_free(&watcher.by_descriptor);
}
