/* Puts into words what a recording lacks, and what to do about it, for `record` and `report`. */
#pragma once

#include "util/pipeline/pipeline.h"

/* Appends a sentence on the reasons for an event's unsampled time, and their remedies. */
void gaps_explain_unsampled(const struct pipeline *pipeline, const struct event *event,
			    bool lost_samples, struct buffer *out);
/* Appends a line for each kind of thread, process or mapping that the recording missed. */
void gaps_describe_missed(const struct pipeline *pipeline, struct buffer *out);
