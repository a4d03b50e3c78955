/* Writes what comes out of a pipeline as a recording: the end of both `record` and `inject`. */
#pragma once

#include "util/format/writer.h"
#include "util/pipeline/pipeline.h"
#include "util/record/sampled_code.h"

struct recorder_options {
	struct writer_options output;
	bool list_build_ids; /* beyond those that the input already lists */
	bool no_names;       /* a pipe has none anyway, and nor has a file with stack dumps */
	bool no_arguments;   /* the input is known to have no command lines */
	struct stopper skip_names;
};

struct recorder_totals {
	u64 samples, truncated, lost, throttles, bytes;
	double truncated_percent; /* by weight in each event, and by samples among them */
	bool lost_other_records;  /* may be among `lost` */
	bool overflowed;          /* a ring */
	bool lacked_code;         /* for unwinding */
	bool skipped_names;
};

/* Samples that the pipeline unwinds are written without their registers and stack. */
MUST_USE struct error *recorder_run(struct pipeline *pipeline,
				    const struct recorder_options *options,
				    struct recorder_totals *totals);
