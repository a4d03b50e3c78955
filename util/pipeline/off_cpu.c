#include "util/pipeline/off_cpu.h"

struct wait {
	struct sample sample;
	u64_vec chain;
	u64 seen_after;
	bool open;
};

void off_cpu_convert(struct perf_event_attr *attr)
{
	attr->config = PERF_COUNT_SW_BPF_OUTPUT;
}

static void begin_wait(struct off_cpu *off_cpu, const struct sample *sample)
{
	struct map_entry *entry = map_entry(&off_cpu->waits, (u32)sample->tid);
	struct wait *wait = entry->pointer = entry->pointer ?: xcalloc(1, sizeof(*wait));

	wait->chain.len = 0;
	for (size_t i = 0; i < sample->chain.len; i++)
		vec_push(&wait->chain, sample->chain.entries[i]);
	wait->sample = *sample;
	wait->sample.event = off_cpu->written;
	wait->sample.chain = (struct chain){ wait->chain.items, wait->chain.len };
	wait->seen_after = sample->cpumode == PERF_RECORD_MISC_USER ? sample->period : 0;
	wait->open = true;
}

/* The sample is dated when the wait ends, which keeps the output in time order. */
static void end_wait(struct wait *wait, u64 now, struct sample *ended)
{
	if (!EXCHANGE(wait->open, false) || now <= wait->sample.time)
		return;
	*ended = wait->sample;
	ended->period = now - ended->time;
	ended->time = now;
}

static void wait_free(struct wait *wait)
{
	vec_free(&wait->chain);
	free(wait);
}

bool off_cpu_follow(struct off_cpu *off_cpu, const struct item *item, struct sample *ended)
{
	const struct record *record = &item->record;
	const struct sample *sample = &item->sample;
	struct wait *wait = map_get_pointer(&off_cpu->waits, (u32)sample->tid);

	ended->event = NULL;
	if (record->type == PERF_RECORD_SAMPLE && sample->event == off_cpu->sampled) {
		/* The kernel's own sample of a wait is better than one made from /proc. */
		bool redundant = wait && wait->open && sample->cpumode == PERF_RECORD_MISC_USER;

		if (sample->tid > 0 && !redundant) /* neither idle nor dead */
			begin_wait(off_cpu, sample);
		return true;
	}
	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		if (!wait)
			return true;
		/* It waits for a CPU, not blocked; or /proc's stack is a later wait's. */
		if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ||
		    sample->time < wait->sample.time + wait->seen_after)
			wait->open = false;
		if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
			end_wait(wait, sample->time, ended);
		return true;
	}
	if (wait && record->type == PERF_RECORD_EXIT) {
		map_remove(&off_cpu->waits, (u32)sample->tid);
		wait_free(wait);
	}
	return false;
}

bool off_cpu_end_next(struct off_cpu *off_cpu, u64 now, size_t *position, struct sample *ended)
{
	for (ended->event = NULL; !ended->event && *position < off_cpu->waits.capacity; ++*position)
		if (off_cpu->waits.entries[*position].pointer)
			end_wait(off_cpu->waits.entries[*position].pointer, now, ended);
	return ended->event;
}

void off_cpu_free(struct off_cpu *off_cpu)
{
	map_foreach(entry, &off_cpu->waits)
		wait_free(entry->pointer);
	map_free(&off_cpu->waits);
}
