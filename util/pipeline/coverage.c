#include "util/pipeline/coverage.h"

#include "util/base/text.h"
#include "util/format/waits.h"

enum {
	MOST_DROPPED = 64,
	SHORT_THREAD_PERIODS = 8
};

/* Samples pass between threads that swap events, so one's excess makes up for another's gap. */
static u64 *surplus_of(struct coverage *coverage, const char *comm)
{
	struct map_entry *entry = map_entry(&coverage->surplus, (uintptr_t)comm);

	if (!entry->pointer)
		entry->pointer = arena_alloc(&coverage->arena, sizeof(u64));
	return entry->pointer;
}

static struct unsampled note_thread_time(struct coverage *coverage, struct thread *thread,
					 u64 count, const struct sample *trailer)
{
	struct unsampled found = { .from = MIN(thread->timed_since ?: trailer->time, trailer->time),
				   .until = trailer->time };
	u64 *surplus = surplus_of(coverage, thread->comm);
	u64 sampled = thread->sampled + *surplus;
	u64 explained = MIN(sampled, count);

	*surplus = sampled - explained;
	thread->sampled = 0;
	found.time = count - explained;
	coverage->times_threads = true;
	thread->timed_since = trailer->time;
	thread->cpu_time += count;
	if (thread->cpu_time / SHORT_THREAD_PERIODS < event_usual_period(trailer->event))
		coverage->in_short_threads += found.time;
	return found;
}

static struct unsampled note_total(struct coverage *coverage, u64 count,
				   const struct sample *trailer)
{
	size_t index = trailer->event->index;

	vec_extend_to(&coverage->events, index + 1);
	struct event_coverage *event = &coverage->events.items[index];
	u64 explained = event->sampled + coverage->unsampled.time;

	if (index || !coverage->times_threads) {
		event->counted = count;
		return (struct unsampled){ 0 };
	}
	coverage->after_exits = count - MIN(count, explained);
	return (struct unsampled){ coverage->after_exits, trailer->time, trailer->time };
}

static void add_unsampled(struct unsampled *sum, struct unsampled more)
{
	if (!more.time)
		return;
	sum->from = sum->from ? MIN(sum->from, more.from) : more.from;
	sum->until = MAX(sum->until, more.until);
	sum->time += more.time;
}

static void note_read(struct coverage *coverage, struct tasks *tasks, struct item *item)
{
	struct event *event = item->sample.event;
	struct read_record read;

	/* With inherit_stat they are the kernel's, and leave some threads out. */
	if (!event || event->attr.inherit_stat || !read_record_parse(&item->record, event, &read))
		return;
	if (read.tid == ALL_THREADS) {
		item->unsampled = note_total(coverage, read.count, &item->sample);
	} else if (event->index == 0 && event_counts_time(event)) {
		item->thread = tasks_thread(tasks, (s32)read.pid, (s32)read.tid);
		item->unsampled =
			note_thread_time(coverage, item->thread, read.count, &item->sample);
	}
	add_unsampled(&coverage->unsampled, item->unsampled);
}

/* Its EXIT record came between its exec() and the first mapping of the new program. */
bool coverage_is_dropped(const struct coverage *coverage, const struct thread *thread)
{
	return coverage->has_mappings && thread->process->awaits_program;
}

/* A recording of whole CPUs goes on to follow a dropped program after all. */
static void note_mapping(struct coverage *coverage, s32 pid)
{
	coverage->has_mappings = true;
	vec_foreach(dropped, &coverage->dropped)
		if (dropped->pid == pid)
			*dropped = coverage->dropped.items[--coverage->dropped.len];
}

static void note_exit(struct coverage *coverage, const struct tasks *tasks, struct item *item)
{
	struct task_record task;

	if (!task_record_parse(&item->record, &task))
		return;
	item->thread = map_get_pointer(&tasks->threads, (u32)task.tid);
	if (item->thread && coverage_is_dropped(coverage, item->thread) &&
	    coverage->dropped.len < MOST_DROPPED)
		vec_push(&coverage->dropped,
			 (struct dropped_program){ task.pid, item->thread->comm });
}

void coverage_note_record(struct coverage *coverage, struct tasks *tasks, struct item *item)
{
	u32 type = item->record.type;

	item->thread = NULL;
	item->unsampled = (struct unsampled){ 0 };
	if (type == PERF_RECORD_READ)
		note_read(coverage, tasks, item);
	else if (type == PERF_RECORD_MMAP2 || type == PERF_RECORD_MMAP)
		note_mapping(coverage, item->sample.pid);
	else if (type == PERF_RECORD_EXIT)
		note_exit(coverage, tasks, item);
	else if (type == PERF_RECORD_FORK && item->sample.time)
		coverage->has_later_threads = true;
}

void coverage_note_wait(struct coverage *coverage, const struct sample *sample)
{
	struct event_coverage *event = &coverage->events.items[sample->event->index];
	struct wait_facts facts = wait_facts_of(sample);

	if (facts.was_refused)
		coverage->has_refused_stacks = true;
	else if (facts.has_no_stack)
		event->without_stack += sample->period;
	else if (facts.is_near_cpu_sample)
		event->near_cpu_samples += sample->period;
	else if (facts.is_estimate)
		event->estimated += sample->period;
}

double coverage_unsampled_percent(const struct coverage *coverage)
{
	u64 sampled = coverage->events.len ? coverage->events.items[0].sampled : 0;

	return percent(coverage->unsampled.time, coverage->unsampled.time + sampled);
}

void coverage_free(struct coverage *coverage)
{
	vec_free(&coverage->events);
	vec_free(&coverage->dropped);
	map_free(&coverage->surplus);
	arena_free(&coverage->arena);
}
