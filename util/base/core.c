#include "util/base/core.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void *or_die(void *allocated)
{
	if (allocated)
		return allocated;
	fputs("mprof: out of memory\n", stderr);
	exit(1);
}

/* A page fault for every 4 KB of the large tables would take a sixth of a report's time. */
static void *in_huge_pages(void *allocated, size_t size)
{
	enum {
		WORTHWHILE = 2 << 20
	};
	size_t into_page = (uintptr_t)allocated % getpagesize();

	if (size >= WORTHWHILE)
		madvise((char *)allocated - into_page, into_page + malloc_usable_size(allocated),
			MADV_HUGEPAGE);
	return allocated;
}

void *xmalloc(size_t size)
{
	return or_die(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
	return in_huge_pages(or_die(calloc(MAX(count, 1), MAX(size, 1))), count * size);
}

void *xresize(void *old, size_t count, size_t size)
{
	return in_huge_pages(or_die(reallocarray(old, MAX(count, 1), MAX(size, 1))), count * size);
}

void *xcopy(const void *bytes, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text)
{
	return or_die(strdup(text));
}

char *xstrndup(const char *text, size_t limit)
{
	return or_die(strndup(text, limit));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return or_die(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void fd_drop(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

u64 clock_now(int clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return nanoseconds_of(now);
}

u64 clock_booted_at(void)
{
	return clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME);
}
