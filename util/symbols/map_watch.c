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
	u64 inode, looked_at;
	map_batch_vec batches;
	struct buffer text; /* the lines that the file has lost, and then the file as it was seen */
	size_t file_start;  /* in the text */
	u64 seen_change;    /* the time of the last change that the text has */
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

/* How much of the text is whole lines. */
static size_t whole_lines(const struct buffer *text)
{
	size_t size = text->len;

	while (size && text->items[size - 1] != '\n')
		size--;
	return size;
}

/* Whether the file has grown, and still has the end of what was seen in the same place. */
static bool has_only_grown(const struct map_watch *watch, int fd, const struct stat *status)
{
	char end[256];
	size_t seen = watch->text.len - watch->file_start, size = MIN(sizeof(end), seen);

	if (status->st_ino != watch->inode || (size_t)status->st_size <= seen || !size)
		return false;
	return pread(fd, end, size, seen - size) == (ssize_t)size &&
	       !memcmp(end, watch->text.items + watch->text.len - size, size);
}

/* Reads the whole file. If it no longer starts with the lines that were seen, it follows them. */
static void copy_anew(struct map_watch *watch, int fd)
{
	struct buffer *text = &watch->text;
	AUTO_VEC struct buffer file = { 0 };
	size_t end = whole_lines(text), seen = end - watch->file_start;

	error_free(file_read_fd(fd, watch->name, UINT32_MAX, &file));
	if (seen && (file.len < seen || memcmp(file.items, text->items + watch->file_start, seen)))
		watch->file_start = end;
	text->len = watch->file_start;
	buffer_add(text, file.items, file.len);
}

static void copy_contents(struct map_watch *watch, const struct stat *status)
{
	u64 changed = nanoseconds_of(status->st_mtim);
	size_t seen = watch->text.len - watch->file_start;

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
	if (!has_only_grown(watch, fd, status))
		copy_anew(watch, fd);
	else if (lseek(fd, seen, SEEK_SET) >= 0)
		error_free(file_read_fd(fd, watch->name, UINT32_MAX, &watch->text));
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

	struct map_batch batch = { watch->text.len, .by = clock_now(CLOCK_MONOTONIC) };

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
	for (size_t left = watcher.by_descriptor.len; left; left--) {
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
static u64 await_event(int epoll, u64 *time_awake)
{
	struct epoll_event event;

	if (epoll_wait(epoll, &event, 1, 0))
		return 0;
	/* Unlike poll(), this fails if mprof was stopped meanwhile. */
	if (epoll_wait(epoll, &event, 1, -1) < 0)
		return 0;

	u64 now = clock_now(CLOCK_MONOTONIC), before = *time_awake;

	*time_awake = proc_own_time_awake();
	return *time_awake ? now - (*time_awake - before) - WAKE_UP_SLACK : 0;
}

static void watch_maps(void *context)
{
	AUTO_CLOSE int epoll = epoll_create1(EPOLL_CLOEXEC);
	struct pollfd stop = { watcher.stop, POLLIN };
	struct timespec pause = { 0 };
	u64 time_awake = proc_own_time_awake(), paid_until = 0;

	epoll_ctl(epoll, EPOLL_CTL_ADD, watcher.inotify, &(struct epoll_event){ EPOLLIN });
	epoll_ctl(epoll, EPOLL_CTL_ADD, watcher.stop, &(struct epoll_event){ EPOLLIN });
	while (ppoll(&stop, 1, &pause, NULL) <= 0) {
		look_at_changed_maps(await_event(epoll, &time_awake));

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

	/* Removing a file changes its count of links, which is an attribute. */
	if (watcher.is_running)
		descriptor = inotify_add_watch(watcher.inotify, path,
					       IN_MODIFY | IN_ATTRIB | IN_DONT_FOLLOW);
	look(watch, 0);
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

	size_t end = whole_lines(&watch->text);

	if (end > from)
		buffer_add(lines, watch->text.items + from, end - from);
	pthread_mutex_unlock(&watcher.lock);
}

bool map_watch_was_rewritten(struct map_watch *watch, struct buffer *earlier_lines)
{
	pthread_mutex_lock(&watcher.lock);
	look(watch, 0);

	size_t size = watch->file_start;

	if (earlier_lines)
		buffer_add(earlier_lines, watch->text.items, size);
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
		vec_free(&(*watch)->text);
		free(*watch);
	}
	vec_free(&watcher.all);
	map_free(&watcher.by_descriptor);
}
