/*
 * The span of a measurement: starts the workload, and tells when to begin and end. From
 * run_prepare() on, signals that would end mprof end the run instead.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "util/capture/target.h"

enum run_state {
	RUN_DELAYED,
	RUN_MEASURING,
	RUN_OVER
};

struct run {
	const struct target *target;
	pid_t workload; /* 0 if there is none */
	int gate;       /* a socket: the workload waits on it, and reports a failed exec */
	int signals;    /* a signalfd: poll it to learn early that run_poll() has news */
	u64 started_at;
	size_t tasks_gone;

	int interrupted_by; /* a signal, or 0 */
	bool told_to_end;   /* the workload was sent a signal by mprof, for mprof's reasons */
	bool exited;
	int status; /* as an exit status */
	struct rusage usage;
};

/* Where the workload's standard streams go; -1 leaves one as it is. */
struct run_streams {
	int in, out, err;
};

/* Forks the workload, if any, and holds it before its exec. Call before starting threads. */
MUST_USE struct error *run_prepare(struct run *run, const struct target *target,
				   struct run_streams streams);
/* Lets it exec. On failure `status` is 126 or 127. */
MUST_USE struct error *run_start(struct run *run);
enum run_state run_poll(struct run *run);
/* Milliseconds until the delay or the duration ends, or `most`. */
int run_timeout(const struct run *run, int most);
/* Ends the workload if need be, waits for it, and gives the exit status to pass on. */
int run_finish(struct run *run);
