/*
 * Every thread that mprof runs, what each owns, and who handles signals. A function that belongs to
 * one thread says so with assert_thread().
 *
 * While mprof measures, the signal thread takes every signal that is sent to it. Otherwise those
 * have their default effect, except that the browser first restores the terminal (ui/tui/screen.c).
 * Only the main thread, which draws, leaves signals unblocked.
 * A fault is handled by the thread that made it: SIGBUS from a mapped file that shrank (file.h),
 * and SIGSEGV or SIGFPE inside guard_call().
 */
#pragma once

#include <assert.h>
#include <pthread.h>

#include "util/base/error.h"

enum thread_role {
	/* Runs the command. It owns all that is not named below, and the terminal. */
	THREAD_MAIN,
	/* Passes signals to the workload, and owns the witness. See util/workload/signals.h. */
	THREAD_SIGNALS,
	/*
	 * Empties the rings into a queue. While it runs, it owns the rings, the counters and the
	 * threads' CPU times. It reads /proc, but never a file on disk. See util/capture/drain.h.
	 */
	THREAD_DRAIN,
	/*
	 * Copies binaries and kallsyms into the cache for the recorder. It reads images' bytes, but
	 * owns no binary, and so leaves their libelf handles alone. See util/record/cacher.h.
	 */
	THREAD_COPIER,
	/* Opens symbols while samples are being read. It owns each binary that is lent to it. */
	THREAD_PRELOADER,
	/* Does items of a parallel_for(), and owns those until it returns. */
	THREAD_WORKER,
	/* In `top`, pulls the pipeline. It owns the profile while it holds its lock. */
	THREAD_LIVE_PROFILE,
	/* Notes when perf maps grow, under a lock of its own. See util/symbols/map_watch.h. */
	THREAD_MAP_WATCHER,
};

/* Starts run(context) in a new thread, which the caller must join. */
MUST_USE struct error *thread_start(pthread_t *thread, enum thread_role role,
				    void (*run)(void *context), void *context);
enum thread_role thread_role(void);

#define assert_thread(role) assert(thread_role() == (role))

/* False if the work read a wild pointer or divided by zero. It must hold no lock of ours. */
bool guard_call(void (*work)(void *context), void *context);
