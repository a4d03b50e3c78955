#include "util/pipeline/reruns.h"

#include "util/format/arguments.h"

enum {
	MANY_RUNS = 8,
	TELLING_SAMPLES = 40,
	TELLING_PERCENT = 10
};

void reruns_note_sample(struct reruns *reruns, const struct item *item)
{
	if (item->sample.event->index)
		return;
	reruns->all_samples++;
	if (item->thread->process->forked)
		map_entry(&reruns->samples, (uintptr_t)item->thread->comm)->value++;
}

void reruns_note_record(struct reruns *reruns, struct tasks *tasks, const struct record *record)
{
	struct arguments_record arguments;
	struct comm_record comm;

	if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) && comm.exec) {
		const char *name = tasks_thread(tasks, comm.pid, comm.tid)->comm;

		map_entry(&reruns->runs, (uintptr_t)name)->value++;
	}
	reruns->has_arguments |= arguments_record_parse(record, &arguments);
}

const char *reruns_busiest(const struct reruns *reruns, u64 *runs)
{
	u64 most = MAX(TELLING_SAMPLES, reruns->all_samples * TELLING_PERCENT / 100);
	const char *busiest = NULL;

	map_foreach(entry, &reruns->runs) {
		u64 samples = map_get(&reruns->samples, entry->key);

		if (entry->value >= MANY_RUNS && samples >= most) {
			busiest = (const char *)(uintptr_t)entry->key;
			*runs = entry->value;
			most = samples;
		}
	}
	return busiest;
}

void reruns_free(struct reruns *reruns)
{
	map_free(&reruns->runs);
	map_free(&reruns->samples);
}
