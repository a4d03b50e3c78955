/*
 * The span of a measurement: starts the workload, and tells when to begin and end. A run with a
 * workload lasts until that exits, whatever signals come. One without ends at the first signal.
 */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "util/workload/target.h"

enum run_state {
	RUN_DELAYED,
	RUN_MEASURING,
	RUN_OVER
};

struct run {
	const struct target *target;
	pid_t workload; /* 0 if there is none */
	int gate;       /* a socket: the workload waits on it, and reports a failed exec */
	u64 started_at;
	size_t pids_gone, tids_gone; /* how many of the target's first ones have exited */

	bool told_to_end; /* the workload was sent a signal by mprof, for mprof's reasons */
	bool exited;
	int status; /* as an exit status */
	struct rusage usage;
	u64 cpu_time_at_exec; /* what the workload used while it was still a copy of mprof */
};

/* Where the workload's standard streams go; -1 leaves one as it is. */
struct run_streams {
	int in, out, err;
};

/* Call before starting threads. From now on, signals wait for run_prepare(). */
void run_init(struct run *run, const struct target *target);
/* Forks the workload, if any, and holds it before its exec. */
MUST_USE struct error *run_prepare(struct run *run, struct run_streams streams);
/* Lets it exec. On failure `status` is 126 or 127. */
MUST_USE struct error *run_start(struct run *run);
/* To learn early that this has news, poll signals_wakeup_fd(). */
enum run_state run_poll(struct run *run);
/* Takes the status and usage of a workload that has exited. Until then /proc still shows it. */
void run_reap(struct run *run);
/* Milliseconds until the delay or the duration ends, or `most`. */
int run_timeout(const struct run *run, int most);
/* The nanoseconds that a workload that has exited used, with the children that it waited for. */
u64 run_cpu_time(const struct run *run);

/* For when measuring has failed: leaves the workload to run for as long as it would have. */
void run_wait_out(struct run *run);
/* Ends the workload if need be, waits for it, and gives the exit status to pass on. */
int run_finish(struct run *run);
/*
 * The last thing that mprof does. If `status` passes on a workload's death by SIGINT, mprof dies of
 * that too, since only then does a shell stop its loop or script.
 */
int run_exit_status(int status);
