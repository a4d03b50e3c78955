/*
 * A metric is what a view measures: one event, the same event on each type of core, or wall-clock
 * time, which is the sum of several clocks.
 */
#pragma once

#include "util/base/text.h"
#include "util/profile/profile.h"

enum metric_kind {
	METRIC_COUNT, /* of anything but time; the periods of all other kinds are nanoseconds */
	METRIC_CPU_TIME,
	METRIC_OFF_CPU_TIME,
	METRIC_RUNQUEUE_TIME,
	METRIC_WALL_CLOCK,
};

struct metric {
	enum metric_kind kind;
	const char *name; /* to show; never to tell the kind by */
	u32 *events;      /* indexes into the header's */
	size_t event_count;
	u64 samples, lost, throttles; /* before any selection */
	bool lost_other_records;      /* `lost` may count records that were not samples */
	u64 filtered_out;             /* samples that the command line left out */
};

typedef VEC(struct metric) metric_vec;

/*
 * The metrics that the profile's filter allows, in the order of their events; never none.
 * With `merged` off, there is one for each event, and wall-clock only if it was asked for.
 */
metric_vec metrics_of(struct profile *profile, bool merged);
/* Whether wall-clock is to be among them, if the recording has its parts. */
bool metrics_want_wall_clock(const struct filter *filter, bool merged);
/* The one to show if only one can be: the first with samples. */
const struct metric *metrics_default(const metric_vec *metrics);
/* The one for a person to see first: wall-clock, if there is that. */
const struct metric *metrics_first_to_show(const metric_vec *metrics);
bool metric_has(const struct metric *metric, u32 event);

static inline bool metric_is_time(const struct metric *metric)
{
	return metric->kind != METRIC_COUNT;
}

static inline bool metric_has_waits(const struct metric *metric)
{
	return metric_is_time(metric) && metric->kind != METRIC_CPU_TIME;
}

static inline bool metric_has_blocked_time(const struct metric *metric)
{
	return metric->kind == METRIC_OFF_CPU_TIME || metric->kind == METRIC_WALL_CLOCK;
}

static inline struct event *metric_first_event(const struct profile *profile,
					       const struct metric *metric)
{
	return profile->header->events.items[metric->events[0]];
}

/* A sum of periods, as a time or as a count. */
static inline struct short_text metric_amount(const struct metric *metric, u64 amount)
{
	return metric_is_time(metric) ? text_duration(amount) : text_count(amount);
}

/* Whether one of the names that the user typed means this event. An empty list means all. */
bool event_is_among(struct event *event, const name_vec *names);
/* Fails if one of the names means nothing in this recording. */
MUST_USE struct error *metrics_check_names(const struct header *header, const name_vec *names);
