#include "util/capture/cpu_times.h"

#include <unistd.h>

#include "util/capture/descriptors.h"
#include "util/capture/proc.h"
#include "util/capture/refusal.h"

struct timed_thread {
	u32 pid, tid;
	int clock;         /* a descriptor, or -1 */
	u64 clocked_from;  /* when that started */
	u64 running_since; /* 0 while it is off the CPU */
	u64 before_clock;  /* CPU time, from SWITCH records */
	u64 reported;
};

struct change_of_state {
	u64 time;
	u32 pid, tid;
	enum {
		BORN,
		SWITCHED_IN,
		SWITCHED_OUT,
		EXECUTED,
		EXITED,
		SWITCHES_MISSED
	} kind;
};

static void start_clock(struct timed_thread *thread, bool from_exec)
{
	/* A thread's event is enabled for as long as the thread is on a CPU. */
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
					.disabled = from_exec,
					.enable_on_exec = from_exec,
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	AUTO_CLOSE int fd = perf_event_open(&attr, (int)thread->tid, -1, -1, 0);

	if (fd < 0 || !descriptors_leave_room(fd))
		return;
	thread->clock = TAKE_FD(fd);
	thread->clocked_from = clock_now(CLOCK_MONOTONIC);
}

/* NULL if it is known already. */
static struct timed_thread *add_thread(struct cpu_times *times, u32 pid, u32 tid)
{
	struct map_entry *entry = map_entry(&times->threads, tid);

	if (entry->pointer)
		return NULL;
	entry->pointer = NEW(struct timed_thread, pid, tid, .clock = -1);
	return entry->pointer;
}

static void timed_thread_free(struct timed_thread *thread)
{
	fd_drop(&thread->clock);
	free(thread);
}

void cpu_times_attach(struct cpu_times *times, u32 tid, bool from_exec)
{
	struct timed_thread *thread =
		add_thread(times, from_exec ? tid : proc_process_of(tid), tid);

	if (thread)
		start_clock(thread, from_exec);
}

/* The part of its current run, up to `time`, that its clock does not cover. */
static u64 unclocked_run(const struct timed_thread *thread, u64 time)
{
	u64 until = thread->clock < 0 ? time : MIN(time, thread->clocked_from);

	return thread->running_since && thread->running_since < until
		       ? until - thread->running_since
		       : 0;
}

static u64 cpu_time(const struct timed_thread *thread, u64 time)
{
	struct {
		u64 count, enabled;
	} clock = { 0 };

	if (thread->clock >= 0)
		(void)!read(thread->clock, &clock, sizeof(clock));
	return thread->before_clock + unclocked_run(thread, time) + clock.enabled;
}

static void report(const struct cpu_times *times, struct timed_thread *thread, u64 time,
		   struct buffer *out)
{
	u64 used = cpu_time(thread, time);
	struct read_record read = { thread->pid, thread->tid, used - MIN(used, thread->reported) };

	thread->reported += read.count;
	if (times->event)
		read_record_write(out, times->event, &read, time);
}

void cpu_times_note(struct cpu_times *times, const struct record *record,
		    const struct sample *trailer)
{
	struct change_of_state change = { trailer->time, trailer->pid, trailer->tid };
	struct task_record task;

	if (record->type == PERF_RECORD_SWITCH) {
		change.kind =
			record->misc & PERF_RECORD_MISC_SWITCH_OUT ? SWITCHED_OUT : SWITCHED_IN;
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		change.kind = EXECUTED;
	} else if (record->type == PERF_RECORD_EXIT) {
		change.kind = EXITED;
	} else if (record->type == PERF_RECORD_FORK && task_record_parse(record, &task)) {
		if (times->ignores_children && task.pid != task.parent_pid)
			return;
		change = (struct change_of_state){ trailer->time, task.pid, task.tid, BORN };
	} else {
		return;
	}
	vec_push(&times->pending, change);
}

void cpu_times_note_gap(struct cpu_times *times, u64 time)
{
	vec_push(&times->pending, (struct change_of_state){ time, .kind = SWITCHES_MISSED });
}

static void end_run(struct timed_thread *thread, u64 time)
{
	thread->before_clock += unclocked_run(thread, time);
	thread->running_since = 0;
}

/* A thread that calls exec() takes over the id of its leader, which has just exited. */
static void become_leader(struct cpu_times *times, const struct change_of_state *exec,
			  struct buffer *out)
{
	map_foreach(entry, &times->threads) {
		struct timed_thread *thread = entry->pointer;

		if (thread->pid != exec->pid)
			continue;
		report(times, thread, exec->time, out);
		map_remove(&times->threads, thread->tid);
		thread->tid = exec->tid;
		map_entry(&times->threads, thread->tid)->pointer = thread;
		return;
	}
}

static void apply(struct cpu_times *times, const struct change_of_state *change,
		  struct activity *activity, struct buffer *out)
{
	struct timed_thread *thread = map_get_pointer(&times->threads, change->tid);

	if (change->kind == BORN && add_thread(times, change->pid, change->tid)) {
		vec_push(&times->newborn, change->tid);
		activity->births++;
	} else if (change->kind == SWITCHES_MISSED) {
		map_foreach(entry, &times->threads)
			end_run(entry->pointer, change->time);
	} else if (change->kind == EXECUTED && !thread) {
		become_leader(times, change, out);
	} else if (change->kind == SWITCHED_IN && thread) {
		thread->running_since = change->time;
	} else if (change->kind == SWITCHED_OUT && thread) {
		end_run(thread, change->time);
		activity->switches++;
	} else if (change->kind == EXITED && thread) {
		report(times, thread, change->time, out);
		if (thread->reported < SHORT_LIFE) {
			activity->short_lives++;
			activity->short_time += thread->reported;
		}
		map_remove(&times->threads, thread->tid);
		timed_thread_free(thread);
	}
}

struct activity cpu_times_advance(struct cpu_times *times, u64 until, struct buffer *out)
{
	struct activity activity = { 0 };
	size_t later = 0;

	vec_sort_by_key(&times->pending, time);
	vec_foreach(change, &times->pending) {
		if (change->time < until)
			apply(times, change, &activity, out);
		else
			times->pending.items[later++] = *change;
	}
	times->pending.len = later;
	vec_foreach(tid, &times->newborn) {
		struct timed_thread *thread = map_get_pointer(&times->threads, *tid);

		if (thread && thread->clock < 0)
			start_clock(thread, false);
	}
	times->newborn.len = 0;
	return activity;
}

void cpu_times_report(struct cpu_times *times, struct buffer *out)
{
	u64 now = clock_now(CLOCK_MONOTONIC);

	map_foreach(entry, &times->threads)
		report(times, entry->pointer, now, out);
}

void cpu_times_restart(struct cpu_times *times, struct buffer *out)
{
	u64 now = clock_now(CLOCK_MONOTONIC);

	map_foreach(entry, &times->threads) {
		struct timed_thread *thread = entry->pointer;

		thread->reported = cpu_time(thread, now);
		if (times->event)
			read_record_write(out, times->event,
					  &(struct read_record){ thread->pid, thread->tid, 0 },
					  now);
	}
}

void cpu_times_list_processes(const struct cpu_times *times, u32_vec *pids)
{
	AUTO(map_free) struct map listed = { 0 };

	map_foreach(entry, &times->threads) {
		const struct timed_thread *thread = entry->pointer;

		if (!EXCHANGE(map_entry(&listed, thread->pid)->value, true))
			vec_push(pids, thread->pid);
	}
}

void cpu_times_free(struct cpu_times *times)
{
	map_foreach(entry, &times->threads)
		timed_thread_free(entry->pointer);
	map_free(&times->threads);
	vec_free(&times->newborn);
	vec_free(&times->pending);
}
