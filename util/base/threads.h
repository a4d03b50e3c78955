/*
 * Every thread that mprof runs, and what each owns. A function that belongs to one of them says so
 * with assert_thread(). Documentation/architecture.md shows how they hand work to one another.
 */
#pragma once

#include <assert.h>
#include <pthread.h>

#include "util/base/error.h"

enum thread_role {
	/* Runs the command. It owns all that is not named below, and the terminal. */
	THREAD_MAIN,
	/*
	 * Takes every signal while mprof measures, when all other threads have them blocked, and
	 * passes them to the workload. It owns the witness process. See util/workload/signals.h.
	 */
	THREAD_SIGNALS,
	/*
	 * Empties the rings into a queue. While it runs, it owns the rings, the counters and the
	 * threads' CPU times. It reads /proc, but never a file on disk. See util/capture/drain.h.
	 */
	THREAD_DRAIN,
	/*
	 * Copies binaries into the cache for the recorder. It reads their images' bytes, but owns
	 * no binary, and so leaves their libelf handles alone. See util/record/cacher.h.
	 */
	THREAD_COPIER,
	/* Opens symbols while samples are being read. It owns each binary that is lent to it. */
	THREAD_PRELOADER,
	/* Does items of a parallel_for(), and owns those until it returns. */
	THREAD_WORKER,
	/* In `top`, pulls the pipeline. It owns the profile only while it holds the profile's lock.
	 */
	THREAD_LIVE_PROFILE,
	/* In the browser, builds a graph while the main thread draws. Both only read the profile.
	 */
	THREAD_GRAPH_BUILDER,
	/* Notes when perf maps grow, under a lock of its own. See util/symbols/map_watch.h. */
	THREAD_MAP_WATCHER,
};

/* Starts run(context) in a new thread, which the caller must join. */
MUST_USE struct error *thread_start(pthread_t *thread, enum thread_role role,
				    void (*run)(void *context), void *context);
enum thread_role thread_role(void);

#define assert_thread(role) assert(thread_role() == (role))
