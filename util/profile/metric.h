/* What a view measures: one event, the same event on each core type, or wall-clock time. */
#pragma once

#include "util/base/text.h"
#include "util/profile/profile.h"

#define WALL_CLOCK "wall-clock"

struct metric {
	const char *name;
	u32 *events; /* indexes */
	size_t event_count;
	bool counts_time;
	u64 samples, lost, throttles; /* before any selection */
	bool lost_other_records;      /* may be among `lost` */
	u64 filtered_out;             /* samples that the command line left out */
};

typedef VEC(struct metric) metric_vec;

/*
 * The metrics that the profile's filter allows, in the order of their events; never none.
 * With `merged` off, there is one for each event, and wall-clock only if it was asked for.
 */
metric_vec metrics_of(struct profile *profile, bool merged);
/* The one to show if only one can be: the first with samples. */
const struct metric *metrics_default(const metric_vec *metrics);
bool metric_has(const struct metric *metric, u32 event);

/* A sum of periods, as a time or as a count. */
static inline struct short_text metric_amount(const struct metric *metric, u64 amount)
{
	return metric->counts_time ? text_duration(amount) : text_count(amount);
}

/* Whether a name that the user typed means this event. An empty list means all. */
bool event_is_among(struct event *event, const name_vec *names);
MUST_USE struct error *metrics_check_names(const struct header *header, const name_vec *names);
