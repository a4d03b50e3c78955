#include "util/pipeline/losses.h"

void losses_note(struct losses *losses, const struct record *record, const struct sample *trailer)
{
	if (record->type != PERF_RECORD_LOST && record->type != PERF_RECORD_LOST_SAMPLES &&
	    record->type != PERF_RECORD_THROTTLE)
		return;

	size_t index = trailer->event ? trailer->event->index : 0;

	vec_extend_to(&losses->by_event, index + 1);
	struct event_losses *event = &losses->by_event.items[index];

	if (record->type == PERF_RECORD_THROTTLE) {
		event->throttles++;
	} else if (record->type == PERF_RECORD_LOST) {
		event->in_rings += lost_record_count(record);
	} else if (trailer->time) {
		event->in_hardware += lost_record_count(record);
	} else {
		/* Recorders write their summaries without a time. */
		event->summarized += lost_record_count(record);
		losses->has_summary = true;
	}
}

static struct event_losses losses_of(const struct losses *losses, const struct event *event)
{
	if (event->index >= losses->by_event.len)
		return (struct event_losses){ 0 };
	return losses->by_event.items[event->index];
}

u64 losses_count(const struct losses *losses, const struct event *event)
{
	struct event_losses its = losses_of(losses, event);

	return its.in_hardware + (losses->has_summary ? its.summarized : its.in_rings);
}

bool losses_are_only_samples(const struct losses *losses, const struct event *event)
{
	struct event_losses its = losses_of(losses, event);
	bool writes_other_records = event->attr.mmap || event->attr.comm || event->attr.task;

	if (!losses->has_summary)
		return !its.in_rings;
	return !its.summarized || !writes_other_records;
}

u64 losses_throttles(const struct losses *losses, const struct event *event)
{
	return losses_of(losses, event).throttles;
}

bool losses_have_overflow(const struct losses *losses)
{
	vec_foreach(event, &losses->by_event)
		if (event->in_rings)
			return true;
	return false;
}

void losses_free(struct losses *losses)
{
	vec_free(&losses->by_event);
}
