#include "util/profile/metric.h"

#define WALL_CLOCK "wall-clock"

/* Wall-clock time adds up the recording's first event of each of these kinds. */
static const enum metric_kind wall_clock_parts[] = { METRIC_CPU_TIME, METRIC_OFF_CPU_TIME,
						     METRIC_RUNQUEUE_TIME };

static enum metric_kind kind_of(struct event *event)
{
	if (!event_counts_time(event))
		return METRIC_COUNT;
	if (event_is_runqueue(event))
		return METRIC_RUNQUEUE_TIME;
	return event_is_off_cpu(event) ? METRIC_OFF_CPU_TIME : METRIC_CPU_TIME;
}

static struct event *first_of_kind(const struct header *header, enum metric_kind kind)
{
	vec_foreach(event, &header->events)
		if (kind_of(*event) == kind)
			return *event;
	return NULL;
}

static bool means_wall_clock(const char *typed)
{
	return !strcasecmp(typed, WALL_CLOCK);
}

/* "cycles/" for "cpu_core/cycles/"; NULL if the event is not of one core type. */
static const char *after_core_type(const char *name)
{
	const char *slash = strchr(name, '/');
	bool has_core_type = starts_with(name, "cpu_") || starts_with(name, "armv") ||
			     starts_with(name, "apple_");

	return slash && has_core_type ? slash + 1 : NULL;
}

/* Whether `typed` is the name, or the name without its modifiers. */
static bool names_match(const char *name, const char *typed)
{
	size_t length = strlen(typed);

	return !strncasecmp(name, typed, length) &&
	       (!name[length] || name[length] == ':' || name[length] == '/');
}

static bool event_is_named(struct event *event, const char *typed)
{
	const char *name = event_name(event), *bare = after_core_type(name);

	if (event_is_waker(event))
		return false; /* it measures nothing */
	return names_match(name, typed) || (bare && names_match(bare, typed));
}

bool event_is_among(struct event *event, const name_vec *names)
{
	vec_foreach(typed, names)
		if (means_wall_clock(*typed) ? event_counts_time(event)
					     : event_is_named(event, *typed))
			return true;
	return !names->len;
}

static struct error *unknown_event(const struct header *header, const char *typed)
{
	AUTO_VEC name_vec known = { 0 };
	AUTO_VEC struct buffer list = { 0 };

	vec_foreach(event, &header->events) {
		if (event_is_waker(*event))
			continue;
		vec_push(&known, event_name(*event));
		buffer_add_text(&list, list.len ? ", " : "");
		text_add_safe(&list, event_name(*event));
	}
	return error_hint(error_unknown("event", typed, known.items, known.len),
			  "The recording has: %s.", buffer_text(&list));
}

static struct error *check_name(const struct header *header, const char *typed)
{
	if (!means_wall_clock(typed)) {
		vec_foreach(event, &header->events)
			if (event_is_named(*event, typed))
				return NULL;
		return unknown_event(header, typed);
	}
	if (!first_of_kind(header, METRIC_OFF_CPU_TIME))
		return unknown_event(header, typed);
	if (!first_of_kind(header, METRIC_CPU_TIME))
		return error_hint(
			error_new(
				"wall-clock adds time on the CPU to time off it, but the recording has no clock for the first"),
			"Record with --off-cpu and no -e, or with -e cpu-clock. For the waits alone, use -e %s.",
			OFF_CPU_EVENT);
	return NULL;
}

struct error *metrics_check_names(const struct header *header, const name_vec *names)
{
	vec_foreach(typed, names)
		TRY(check_name(header, *typed));
	return NULL;
}

bool metric_has(const struct metric *metric, u32 event)
{
	for (size_t i = 0; i < metric->event_count; i++)
		if (metric->events[i] == event)
			return true;
	return false;
}

/* `samples` has the number of samples of each event. */
static void add_event(struct profile *profile, struct metric *metric, struct event *event,
		      const u64 *samples)
{
	u32 *events = arena_alloc(&profile->strings, (metric->event_count + 1) * sizeof(*events));

	for (size_t i = 0; i < metric->event_count; i++)
		events[i] = metric->events[i];
	events[metric->event_count++] = event->index;
	metric->events = events;
	metric->samples += samples[event->index];
	metric->filtered_out += map_get(&profile->filtered_out, event->index);
	metric->lost += losses_count(&profile->pipeline->losses, event);
	metric->lost_other_records |= !losses_are_only_samples(&profile->pipeline->losses, event);
	metric->throttles += losses_throttles(&profile->pipeline->losses, event);
}

/* The metric that has the same event on another type of core, or NULL. */
static struct metric *find_twin(const struct profile *profile, const metric_vec *metrics,
				const char *name)
{
	const char *bare = after_core_type(name);

	vec_foreach(metric, metrics) {
		const char *other = event_name(metric_first_event(profile, metric));
		const char *other_bare = after_core_type(other);

		if (bare && other_bare && !strcmp(bare, other_bare) && strcmp(name, other))
			return metric;
	}
	return NULL;
}

/* "cycles:u" for "cpu_core/cycles/u". The caller frees it. */
static char *name_for_all_cores(const char *name)
{
	const char *bare = after_core_type(name), *slash = strchrnul(bare, '/');
	const char *modifiers = *slash ? slash + 1 : "";
	const char *colon = *modifiers && *modifiers != ':' ? ":" : "";

	return xasprintf("%.*s%s%s", (int)(slash - bare), bare, colon, modifiers);
}

/* The metric that an event belongs in, which is added if need be. */
static struct metric *metric_for(struct profile *profile, metric_vec *metrics, struct event *event,
				 bool merged)
{
	const char *name = event_name(event);
	struct metric *twin = merged ? find_twin(profile, metrics, name) : NULL;

	if (twin) {
		AUTO_FREE char *shared = name_for_all_cores(name);

		twin->name = text_intern_safe(&profile->strings, shared);
		return twin;
	}
	vec_push(metrics,
		 (struct metric){ kind_of(event), text_intern_safe(&profile->strings, name) });
	return &vec_last(metrics);
}

/* Adds nothing unless the recording has time both on and off the CPU. */
static void add_wall_clock(struct profile *profile, metric_vec *metrics, const u64 *samples)
{
	struct metric metric = { METRIC_WALL_CLOCK, WALL_CLOCK };

	for (size_t i = 0; i < ARRAY_SIZE(wall_clock_parts); i++) {
		struct event *clock = first_of_kind(profile->header, wall_clock_parts[i]);

		if (clock)
			add_event(profile, &metric, clock, samples);
		else if (wall_clock_parts[i] != METRIC_RUNQUEUE_TIME)
			return;
	}
	vec_push(metrics, metric);
}

bool metrics_want_wall_clock(const struct filter *filter, bool merged)
{
	if (!filter || !filter->events.len)
		return merged;
	vec_foreach(typed, &filter->events)
		if (means_wall_clock(*typed))
			return true;
	return false;
}

metric_vec metrics_of(struct profile *profile, bool merged)
{
	const struct filter *filter = profile->options.filter;
	const name_vec *wanted = filter ? &filter->events : &(name_vec){ 0 };
	AUTO_FREE u64 *samples = xcalloc(profile->header->events.len + 1, sizeof(*samples));
	metric_vec metrics = { 0 };

	vec_foreach(leaf, &profile->leaves)
		samples[stack_origin(profile, leaf->stack)->event] += leaf->weight.samples;
	vec_foreach(event, &profile->header->events) {
		/* A damaged recording may have nothing else, and there must be a metric. */
		bool is_wanted = !wanted->len && !((*event)->index && event_is_waker(*event));

		vec_foreach(typed, wanted)
			is_wanted |= !means_wall_clock(*typed) && event_is_named(*event, *typed);
		if (is_wanted)
			add_event(profile, metric_for(profile, &metrics, *event, merged), *event,
				  samples);
	}
	if (metrics_want_wall_clock(filter, merged))
		add_wall_clock(profile, &metrics, samples);
	return metrics;
}

const struct metric *metrics_default(const metric_vec *metrics)
{
	vec_foreach(metric, metrics)
		if (metric->samples)
			return metric;
	return metrics->items;
}

const struct metric *metrics_first_to_show(const metric_vec *metrics)
{
	vec_foreach(metric, metrics)
		if (metric->kind == METRIC_WALL_CLOCK)
			return metric;
	return metrics_default(metrics);
}
