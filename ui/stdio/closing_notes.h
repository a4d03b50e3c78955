/* What `record` says when it has finished: the closing line, and what would help. */
#pragma once

#include "util/capture/capture.h"
#include "util/record/recorder.h"

struct finished_recording {
	const char *name;
	const struct target *target;
	const struct sampling *sampling;
	const struct pipeline *pipeline;
	const struct recorder_totals *totals;
};

void closing_notes_print(const struct finished_recording *recorded);
