#include "util/profile/metric.h"

#include "util/base/text.h"

/* "cycles/" for "cpu_core/cycles/"; NULL if the event is not of one core type. */
static const char *after_core_type(const char *name)
{
	const char *slash = strchr(name, '/');

	return slash && (starts_with(name, "cpu_") || starts_with(name, "armv") ||
			 starts_with(name, "apple_"))
		       ? slash + 1
		       : NULL;
}

/* Whether `typed` is the name, or the name without its modifiers. */
static bool names_match(const char *name, const char *typed)
{
	size_t length = strlen(typed);

	return !strncasecmp(name, typed, length) &&
	       (!name[length] || name[length] == ':' || name[length] == '/');
}

static bool event_is(struct event *event, const char *typed)
{
	const char *name = event_name(event), *bare = after_core_type(name);

	return names_match(name, typed) || (bare && names_match(bare, typed)) ||
	       (!strcasecmp(typed, WALL_CLOCK) && event_counts_time(event));
}

bool event_is_among(struct event *event, const name_vec *names)
{
	vec_foreach(typed, names)
		if (event_is(event, *typed))
			return true;
	return !names->len;
}

static bool has_cpu_clock(const struct header *header)
{
	vec_foreach(event, &header->events)
		if (event_counts_time(*event) && !event_is_off_cpu(*event))
			return true;
	return false;
}

struct error *metrics_check_names(const struct header *header, const name_vec *names)
{
	vec_foreach(typed, names) {
		AUTO_VEC name_vec known = { 0 };
		AUTO_VEC struct buffer list = { 0 };
		bool found = false;

		vec_foreach(event, &header->events) {
			found |= !strcasecmp(*typed, WALL_CLOCK) ? event_is_off_cpu(*event)
								 : event_is(*event, *typed);
			vec_push(&known, event_name(*event));
			buffer_add_text(&list, list.len ? ", " : "");
			text_add_safe(&list, event_name(*event));
		}
		if (found && !strcasecmp(*typed, WALL_CLOCK) && !has_cpu_clock(header))
			return error_hint(
				error_new(
					"wall-clock adds time on the CPU to time off it, but the recording has no clock for the first"),
				"Record with --off-cpu and no -e, or with -e cpu-clock. For the waits alone, use -e " OFF_CPU_EVENT
				".");
		if (!found)
			return error_hint(error_unknown("event", *typed, known.items, known.len),
					  "The recording has: %s.", buffer_text(&list));
	}
	return NULL;
}

bool metric_has(const struct metric *metric, u32 event)
{
	for (size_t i = 0; i < metric->event_count; i++)
		if (metric->events[i] == event)
			return true;
	return false;
}

static void add_event(struct profile *profile, struct metric *metric, struct event *event,
		      const u64 *samples)
{
	u32 *events = arena_alloc(&profile->strings, (metric->event_count + 1) * sizeof(*events));

	for (size_t i = 0; i < metric->event_count; i++)
		events[i] = metric->events[i];
	events[metric->event_count++] = event->index;
	metric->events = events;
	metric->counts_time = event_counts_time(event);
	metric->samples += samples[event->index];
	metric->filtered_out += map_get(&profile->filtered_out, event->index);
	metric->lost += pipeline_lost(profile->pipeline, event);
	metric->lost_other_records |= !pipeline_lost_only_samples(profile->pipeline, event);
	metric->throttles += pipeline_throttles(profile->pipeline, event);
}

/* The metric of the same event on another core type, or a new one. */
static struct metric *metric_for(struct profile *profile, metric_vec *metrics, struct event *event,
				 bool merged)
{
	const char *bare = merged ? after_core_type(event_name(event)) : NULL;

	vec_foreach(metric, metrics) {
		if (!bare)
			break;
		const char *name = event_name(profile->header->events.items[metric->events[0]]);

		if (after_core_type(name) && !strcmp(after_core_type(name), bare) &&
		    strcmp(name, event->name)) {
			size_t length = strcspn(bare, "/");
			const char *modifiers = bare + length + !!bare[length];
			AUTO_FREE char *shared =
				xasprintf("%.*s%s%s", (int)length, bare,
					  *modifiers && *modifiers != ':' ? ":" : "", modifiers);

			metric->name = text_intern_safe(&profile->strings, shared);
			return metric;
		}
	}
	vec_push(metrics,
		 (struct metric){ .name = text_intern_safe(&profile->strings, event_name(event)) });
	return &vec_last(metrics);
}

metric_vec metrics_of(struct profile *profile, bool merged)
{
	const name_vec *wanted =
		profile->options.filter ? &profile->options.filter->events : &(name_vec){ 0 };
	AUTO_FREE u64 *samples = xcalloc(profile->header->events.len + 1, sizeof(*samples));
	struct event *clocks[2] = { 0 }; /* on and off the CPU */
	metric_vec metrics = { 0 };
	bool wants_wall_clock = merged && !wanted->len;

	vec_foreach(leaf, &profile->leaves)
		samples[profile->origins.items[profile->stacks.items[leaf->stack].origin].event] +=
			leaf->weight.samples;
	vec_foreach(typed, wanted)
		wants_wall_clock |= !strcasecmp(*typed, WALL_CLOCK);
	vec_foreach(event, &profile->header->events) {
		bool named = !wanted->len;

		vec_foreach(typed, wanted)
			named |= strcasecmp(*typed, WALL_CLOCK) && event_is(*event, *typed);
		if (named)
			add_event(profile, metric_for(profile, &metrics, *event, merged), *event,
				  samples);
		if (event_counts_time(*event) && !clocks[event_is_off_cpu(*event)])
			clocks[event_is_off_cpu(*event)] = *event;
	}
	if (wants_wall_clock && clocks[0] && clocks[1]) {
		vec_push(&metrics, (struct metric){ .name = WALL_CLOCK });
		for (size_t i = 0; i < ARRAY_SIZE(clocks); i++)
			add_event(profile, &vec_last(&metrics), clocks[i], samples);
	}
	return metrics;
}

const struct metric *metrics_default(const metric_vec *metrics)
{
	vec_foreach(metric, metrics)
		if (metric->samples)
			return metric;
	return metrics->items;
}
