/*
 * Live sampling as a source of records: what `record` and `top` share.
 *
 * A capture decides what to ask of the kernel (sampling.h), opens that (instruments.h), and starts
 * the workload and the thread that empties the rings (drain.h). Its source gives the kernel's
 * records, less those that do not belong (sieve.h), plus records of what the kernel does not report
 * (existing.h, modules.h).
 */
#pragma once

#include "util/binary/binary.h"
#include "util/capture/sampling.h"
#include "util/workload/run.h"

/* What these point to must outlive the capture. */
struct capture_options {
	const struct target *target;
	struct event_list *events;
	struct sampling sampling;
	const struct search_options *search; /* for guests */
	struct run_streams streams;
	char *const *command_line; /* mprof's own, for the header; may be NULL */
	/* How often to report the CPU time and open waits of living threads; 0 for only at the end.
	 */
	u64 cpu_time_interval;
};

struct capture;

/* Opens everything, with the workload held before its exec. Call before starting threads. */
MUST_USE struct error *capture_open(const struct capture_options *options, struct capture **out);
MUST_USE struct error *capture_start(struct capture *capture);
/* Ends when the run does. Closing it does nothing, and the capture must outlive its users. */
NEVER_NULL struct source *capture_source(struct capture *capture);
/* Makes the source end soon. Any thread may call it. */
void capture_stop(struct capture *capture);
/* For when the records have nowhere to go: stops measuring, and lets the workload run on. */
void capture_wait_out(struct capture *capture);
/* Waits for the workload, ending it if need be, and gives the exit status to pass on. */
int capture_finish(struct capture *capture);
void capture_free(struct capture *capture);
DEFINE_DROP(capture)
