#include "util/pipeline/coverage.h"

#include "util/base/text.h"

enum {
	MOST_DROPPED = 64,
	NAMES_LISTED = 3,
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
	u64 sampled = EXCHANGE(thread->sampled, 0), *surplus = surplus_of(coverage, thread->comm);
	u64 explained = MIN(sampled + *surplus, count);

	*surplus += sampled - explained;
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

static struct unsampled note_read(struct coverage *coverage, struct tasks *tasks,
				  const struct record *record, const struct sample *trailer,
				  struct thread **thread)
{
	struct unsampled found = { 0 }, *all = &coverage->unsampled;
	struct read_record read;

	/* With inherit_stat they are the kernel's, and leave some threads out. */
	if (!trailer->event || trailer->event->attr.inherit_stat ||
	    !read_record_parse(record, trailer->event, &read))
		return found;
	if (read.tid == ALL_THREADS) {
		found = note_total(coverage, read.count, trailer);
	} else if (!trailer->event->index && event_counts_time(trailer->event)) {
		*thread = tasks_thread(tasks, (s32)read.pid, (s32)read.tid);
		found = note_thread_time(coverage, *thread, read.count, trailer);
	}
	if (found.time) {
		all->time += found.time;
		all->from = MIN(all->from ?: found.from, found.from);
		all->until = MAX(all->until, found.until);
	}
	return found;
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

struct unsampled coverage_note_record(struct coverage *coverage, struct tasks *tasks,
				      const struct record *record, const struct sample *trailer,
				      struct thread **thread)
{
	struct task_record task;

	*thread = NULL;
	if (record->type == PERF_RECORD_READ)
		return note_read(coverage, tasks, record, trailer, thread);
	if (record->type == PERF_RECORD_MMAP2 || record->type == PERF_RECORD_MMAP)
		note_mapping(coverage, trailer->pid);
	coverage->has_later_threads |= record->type == PERF_RECORD_FORK && trailer->time;
	if (record->type == PERF_RECORD_EXIT && task_record_parse(record, &task))
		*thread = map_get_pointer(&tasks->threads, (u32)task.tid);
	if (*thread && coverage_is_dropped(coverage, *thread) &&
	    coverage->dropped.len < MOST_DROPPED)
		vec_push(&coverage->dropped, (struct dropped_program){ task.pid, (*thread)->comm });
	return (struct unsampled){ 0 };
}

double coverage_unsampled_percent(const struct coverage *coverage)
{
	u64 sampled = coverage->events.len ? coverage->events.items[0].sampled : 0;

	return percent(coverage->unsampled.time, coverage->unsampled.time + sampled);
}

void coverage_explain_unsampled(const struct coverage *coverage, const struct event *event,
				bool lost_samples, struct buffer *out)
{
	u64 notable = coverage->unsampled.time / 10;
	u64 in_long_threads =
		coverage->unsampled.time - coverage->in_short_threads - coverage->after_exits;
	AUTO_VEC name_vec causes = { 0 };

	if (coverage->in_short_threads > notable)
		vec_push(&causes, "in short threads, after their last sample (raise -F)");
	if (coverage->after_exits > notable && coverage->dropped.len)
		vec_push(&causes, "in set-id programs");
	if (lost_samples)
		vec_push(&causes, "while samples were lost");
	if (event->attr.exclude_kernel)
		vec_push(&causes, "in the kernel, which takes sudo to sample");
	else if ((coverage->after_exits > notable && !coverage->dropped.len) ||
		 (in_long_threads > notable && !lost_samples))
		vec_push(&causes,
			 "where the timer was off: in switches, exits, or a thread's last period");
	vec_foreach(cause, &causes)
		buffer_printf(out, "%s%s", cause == causes.items ? "It was spent " : "; ", *cause);
	buffer_add_text(out, causes.len ? "." : "");
}

static void add_distinct(name_vec *names, const char *name)
{
	if (name && names->len <= NAMES_LISTED && !vec_contains(names, name))
		vec_push(names, name);
}

static void add_names(const name_vec *names, struct buffer *out)
{
	for (size_t i = 0; i < MIN(names->len, NAMES_LISTED); i++)
		buffer_printf(out, "%s%s", i ? ", " : "", names->items[i]);
	buffer_add_text(out, names->len > NAMES_LISTED ? " and others" : "");
}

static void describe_dropped(const struct coverage *coverage, struct buffer *out)
{
	AUTO_VEC name_vec names = { 0 };

	vec_foreach(dropped, &coverage->dropped)
		add_distinct(&names, dropped->comm);
	if (!names.len)
		return;
	buffer_add_text(out, "Not sampled: ");
	add_names(&names, out);
	buffer_add_text(
		out,
		". The kernel stops recording a process that runs a set-id or unreadable program; only root can profile it, with 'sudo mprof record -a COMMAND'.\n");
}

/* If every thread that was there at the start has exited, that is what ended the recording. */
static void describe_survivors(const struct tasks *tasks, struct buffer *out)
{
	AUTO_VEC name_vec names = { 0 };
	s32 pid = 0;

	map_foreach(entry, &tasks->threads) {
		const struct thread *thread = entry->pointer;

		if (thread->exited || thread->tid <= 0)
			continue;
		if (!thread->process->forked)
			return;
		if (thread->tid == thread->process->pid)
			add_distinct(&names, thread->comm);
		pid = MIN(pid ?: INT32_MAX, thread->process->pid);
	}
	if (!names.len)
		return;
	buffer_add_text(out, "Still running when the recording ended: ");
	add_names(&names, out);
	buffer_printf(
		out,
		". Record a daemon in its foreground mode, or attach to it with 'mprof record -p %d'.\n",
		pid);
}

void coverage_describe_missed(const struct coverage *coverage, const struct tasks *tasks,
			      bool lost_records, struct buffer *out)
{
	const struct perf_event_attr *first = &coverage->header->events.items[0]->attr;

	if (first->sample_type & PERF_SAMPLE_READ && !first->inherit &&
	    coverage->has_later_threads && !coverage->sampled_later_threads)
		buffer_add_text(
			out,
			"Threads and processes that started later were not sampled, because of :S. Leave that out, use -a, or record with mprof on Linux 6.12 or later.\n");
	/* These two go by records that are absent. */
	if (!lost_records)
		describe_dropped(coverage, out);
	if (!lost_records && first->inherit)
		describe_survivors(tasks, out);
}

void coverage_free(struct coverage *coverage)
{
	vec_free(&coverage->events);
	vec_free(&coverage->dropped);
	map_free(&coverage->surplus);
	arena_free(&coverage->arena);
}
