/* Work that takes a set amount of CPU time, however fast or busy the machine is. */
#pragma once

#include <stdlib.h>
#include <time.h>

/* Keeps a function, and each call that it makes, visible in stacks at any optimization level. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define INLINED static inline __attribute__((always_inline))

INLINED long cpu_milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A macro, so that the time is the caller's own. */
#define BURN(milliseconds)                                                                \
	for (long end_ = cpu_milliseconds() + (milliseconds); cpu_milliseconds() < end_;) \
		for (volatile int turn_ = 0; turn_ < 100000; turn_ = turn_ + 1)

/* The program's first argument, or `usual`. */
INLINED long argument_or(int argc, char **argv, long usual)
{
	return argc > 1 ? strtol(argv[1], NULL, 10) : usual;
}
