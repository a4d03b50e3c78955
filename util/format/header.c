#include "util/format/header.h"

#include <unistd.h>

#include "util/base/text.h"
#include "util/format/event_names.h"

struct header *header_new(void)
{
	struct header *header = xcalloc(1, sizeof(*header));

	header->written_at = clock_now(CLOCK_REALTIME);
	header->owner = geteuid();
	return header;
}

struct header *header_clone(const struct header *header)
{
	struct header *copy = header_new();

	copy->is_stream = header->is_stream;
	copy->written_at = header->written_at;
	copy->owner = header->owner;
	vec_foreach(event, &header->events) {
		struct event *twin = header_add_event(copy, &(*event)->attr, (*event)->name);

		vec_foreach(id, &(*event)->ids)
			header_add_id(copy, twin, *id);
	}
	for (size_t i = 0; i < FEATURE_COUNT; i++)
		buffer_add(&copy->features[i], header->features[i].items, header->features[i].len);
	return copy;
}

void header_free(struct header *header)
{
	vec_foreach(event, &header->events) {
		free((*event)->name);
		vec_free(&(*event)->ids);
		free(*event);
	}
	vec_foreach(entry, &header->build_ids)
		free(entry->path);
	for (size_t i = 0; i < FEATURE_COUNT; i++)
		vec_free(&header->features[i]);
	vec_free(&header->events);
	vec_free(&header->build_ids);
	map_free(&header->event_by_id);
	free(header);
}

struct event *header_add_event(struct header *header, const struct perf_event_attr *attr,
			       const char *name)
{
	struct event *event = NEW(struct event, .attr = *attr, .name = name ? xstrdup(name) : NULL,
				  .index = header->events.len);

	vec_push(&header->events, event);
	return event;
}

void header_add_id(struct header *header, struct event *event, u64 id)
{
	struct map_entry *entry = map_entry(&header->event_by_id, id);

	if (entry->pointer != event)
		vec_push(&event->ids, id);
	entry->pointer = event;
}

void header_add_build_id(struct header *header, const struct build_id_entry *entry)
{
	vec_push(&header->build_ids, *entry);
	vec_last(&header->build_ids).path = xstrdup(entry->path);
}

bool header_samples_kernel(const struct header *header)
{
	vec_foreach(event, &header->events)
		if (!(*event)->attr.exclude_kernel)
			return true;
	return false;
}

const char *event_name(struct event *event)
{
	if (!event->name)
		event->name = event_name_from_attr(&event->attr);
	return event->name;
}

bool event_is_off_cpu(struct event *event)
{
	return starts_with(event_name(event), OFF_CPU_EVENT);
}

/* A user may give these names to other events. */
static bool is_own_event(struct event *event, const char *name)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT && !strcmp(event_name(event), name);
}

bool event_is_runqueue(struct event *event)
{
	return is_own_event(event, RUNQUEUE_EVENT);
}

bool event_is_wait(struct event *event)
{
	return event_is_off_cpu(event) || event_is_runqueue(event);
}

bool event_is_waker(struct event *event)
{
	return is_own_event(event, WAKER_EVENT);
}

bool event_counts_time(struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK || event_is_wait(event));
}

u64 event_usual_period(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->freq && attr->sample_freq)
		return MAX(NSEC_PER_SEC / attr->sample_freq, 1);
	return MAX(attr->sample_period, 1);
}

bool event_has_stack_dumps(const struct event *event)
{
	const u64 both = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;

	return (event->attr.sample_type & both) == both;
}
