/* What every file needs: integer types, allocation that cannot fail, and scope-bound cleanup. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64; /* the kernel's __u64, so %llu fits everywhere */
typedef int32_t s32;
typedef long long s64;
typedef u64 unaligned_u64 __attribute__((aligned(1), may_alias));

#define NSEC_PER_SEC 1000000000ULL
#define NSEC_PER_MSEC 1000000ULL

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (1ULL << (n))
#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ALIGN_UP(n, to) (((n) + (to)-1) / (to) * (to))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define PRINTF(fmt, args) __attribute__((format(printf, fmt, args)))
#define MUST_USE __attribute__((warn_unused_result))
#define NEVER_NULL __attribute__((returns_nonnull))

/* These end the program when memory runs out. */
NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xresize(void *old, size_t count, size_t size);
NEVER_NULL void *xcopy(const void *bytes, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t limit);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF(1, 2);
NEVER_NULL char *xvasprintf(const char *format, __builtin_va_list args) PRINTF(1, 0);

/* NEW(struct point, .x = 1) allocates and initialises; fields not named are zero. */
#define NEW(type, ...) ((type *)xcopy(&(type){ __VA_ARGS__ }, sizeof(type)))

/* AUTO(fn) calls fn(&variable) when the variable leaves its scope. */
#define AUTO(fn) __attribute__((cleanup(fn), unused))
#define AUTO_FREE AUTO(pointer_drop)
#define AUTO_CLOSE AUTO(fd_drop)

/* DEFINE_DROP(thing) makes thing_drop, for AUTO, out of thing_free(struct thing *). */
#define DEFINE_DROP(name)                                    \
	static inline void name##_drop(struct name **object) \
	{                                                    \
		if (*object)                                 \
			name##_free(*object);                \
	}

/* Hands over what a guarded variable owns. */
#define TAKE(pointer) EXCHANGE(pointer, NULL)
#define TAKE_FD(fd) EXCHANGE(fd, -1)
#define EXCHANGE(variable, value)                       \
	({                                              \
		__typeof__(variable) old_ = (variable); \
		(variable) = (value);                   \
		old_;                                   \
	})

static inline void pointer_drop(void *variable)
{
	free(*(void **)variable);
}

/* For bytes that are read once, and so should not push tables out of the cache. */
static inline void prefetch(const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += 64) {
		__builtin_prefetch((const char *)bytes + at, 0, 0);
		/* GCC takes a function that only prefetches to do nothing, and drops calls to it.
		 */
		__asm__ volatile("");
	}
}

void fd_drop(const int *fd);

static inline u64 nanoseconds_of(struct timespec time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* Nanoseconds on a CLOCK_* clock. */
u64 clock_now(int clock);
/* The wall-clock time when this machine started. */
u64 clock_booted_at(void);
