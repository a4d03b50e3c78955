#include "util/pipeline/off_cpu.h"

struct wait {
	struct item start; /* the sample from when it began */
	u64_vec chain;     /* holds that sample's chain */
	bool is_open;
};

void off_cpu_claim_event(struct header *header, struct event *switches)
{
	switches->attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	header->live.switches = switches;
}

/* The kernel samples a switch in kernel mode. mprof's own samples of blocked threads are not. */
static bool is_from_proc(const struct sample *sample)
{
	return sample->cpumode == PERF_RECORD_MISC_USER;
}

static void begin_wait(struct off_cpu *off_cpu, const struct item *item)
{
	const struct sample *sample = &item->sample;

	if (sample->tid <= 0)
		return; /* the idle task, or a thread that has exited */

	struct map_entry *entry = map_entry(&off_cpu->waits, sample->tid);

	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct wait));

	struct wait *wait = entry->pointer;

	if (wait->is_open && is_from_proc(sample))
		return; /* the kernel's own sample is better */
	wait->chain.len = 0;
	for (size_t i = 0; i < sample->chain.len; i++)
		vec_push(&wait->chain, sample->chain.entries[i]);
	wait->start = *item;
	wait->start.sample.chain = (struct chain){ wait->chain.items, wait->chain.len };
	wait->is_open = true;
}

static bool end_wait(struct off_cpu *off_cpu, struct wait *wait, u64 now, struct item *item)
{
	bool has_length = wait->is_open && now > wait->start.sample.time;

	wait->is_open = false;
	if (!has_length)
		return false;
	*item = wait->start;
	item->sample.period = now - item->sample.time;
	item->sample.time = now;
	item->unwound = false;
	off_cpu->record.len = 0;
	sample_write(&off_cpu->record, &item->sample);
	item->record = record_at(off_cpu->record.items, NULL);
	return true;
}

static bool follow_switch(struct off_cpu *off_cpu, const struct header *header, struct item *item)
{
	struct wait *wait = map_get_pointer(&off_cpu->waits, (u32)item->sample.tid);
	u64 now = item->sample.time;

	if (!wait)
		return false;
	/* A preempted thread is not blocked: it only waits for a CPU. */
	if (item->record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		wait->is_open = false;
	/* If the thread ran before /proc was read, the stack from there is a later wait's. */
	if (is_from_proc(&wait->start.sample) && now < header->live.blocked_read_at)
		wait->is_open = false;
	if (item->record.misc & PERF_RECORD_MISC_SWITCH_OUT)
		return false;
	return end_wait(off_cpu, wait, now, item);
}

static void wait_free(struct wait *wait)
{
	vec_free(&wait->chain);
	free(wait);
}

static void forget_thread(struct off_cpu *off_cpu, u32 tid)
{
	struct wait *wait = map_get_pointer(&off_cpu->waits, tid);

	if (!wait)
		return;
	map_remove(&off_cpu->waits, tid);
	wait_free(wait);
}

bool off_cpu_filter(struct off_cpu *off_cpu, const struct header *header, struct item *item)
{
	switch (item->record.type) {
	case PERF_RECORD_SAMPLE:
		if (item->sample.event != header->live.switches)
			return true;
		begin_wait(off_cpu, item);
		return false;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return follow_switch(off_cpu, header, item);
	case PERF_RECORD_EXIT:
		forget_thread(off_cpu, item->sample.tid);
		return true;
	default:
		return true;
	}
}

bool off_cpu_end_next(struct off_cpu *off_cpu, const struct header *header, struct item *item)
{
	while (off_cpu->next_to_end < off_cpu->waits.capacity) {
		struct wait *wait = off_cpu->waits.entries[off_cpu->next_to_end++].pointer;

		if (wait && end_wait(off_cpu, wait, header->live.ended_at, item))
			return true;
	}
	return false;
}

void off_cpu_free(struct off_cpu *off_cpu)
{
	map_foreach(entry, &off_cpu->waits)
		wait_free(entry->pointer);
	map_free(&off_cpu->waits);
	vec_free(&off_cpu->record);
}
