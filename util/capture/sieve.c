#include "util/capture/sieve.h"

#include "util/format/record.h"

/* A thread that has two counters for an event keeps to the one that fired first. */
static bool is_duplicate(struct sieve *sieve, const struct sample *sample)
{
	struct map_entry *first =
		map_entry(&sieve->first_ids,
			  pair_key(sample->tid, sample->cpu * MAX_EVENTS + sample->event->index));

	if (!first->value)
		first->value = sample->id;
	return first->value != sample->id;
}

/* The process that a record is about; 0 or less if it is about none. */
static s32 process_of(const struct record *record, const struct sample *trailer)
{
	struct task_record fork;

	if (record->type == PERF_RECORD_LOST)
		return 0;
	if (record->type == PERF_RECORD_FORK && task_record_parse(record, &fork))
		return fork.pid;
	return trailer->pid;
}

static bool keeps_process(const struct sieve *sieve, s32 pid)
{
	return pid != sieve->dropped_pid &&
	       (!sieve->only_pids.len || map_get(&sieve->only_pids, pid));
}

static bool begins_wait(const struct record *record, const struct sample *trailer)
{
	return (record->type == PERF_RECORD_SWITCH ||
		record->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
	       record->misc & PERF_RECORD_MISC_SWITCH_OUT && trailer->cpu >= 0;
}

bool sieve_keeps(struct sieve *sieve, const struct header *header, const struct record *record)
{
	struct sample sample;

	if (record->type == PERF_RECORD_SWITCH && sieve->drops_switches)
		return false;
	if (!sieve->drops_duplicates && !sieve->dropped_pid && !sieve->only_pids.len &&
	    !sieve->wait_cpus)
		return true;
	if (!sample_parse(header, record, &sample) || !sample.event)
		return true;

	s32 pid = process_of(record, &sample);

	if (pid > 0 && !keeps_process(sieve, pid))
		return false;
	if (sieve->wait_cpus && begins_wait(record, &sample))
		return vec_contains(sieve->wait_cpus, (u32)sample.cpu);
	/* A second sample of one switch or wake-up does no harm. */
	return record->type != PERF_RECORD_SAMPLE || !sieve->drops_duplicates ||
	       header_is_live_wait(header, sample.event) || !is_duplicate(sieve, &sample);
}

void sieve_free(struct sieve *sieve)
{
	map_free(&sieve->only_pids);
	map_free(&sieve->first_ids);
}
