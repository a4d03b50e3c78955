#include "util/capture/cpu_times.h"

#include "util/base/proc.h"
#include "util/events/refusal.h"
#include "util/workload/descriptors.h"

#define LEAST_READING_INTERVAL (50 * NSEC_PER_MSEC)

enum {
	READING_COST_RATIO = 400, /* of the time between readings to the time that one takes */
	SPAWNER_CHILDREN = 4      /* that have exited; fewer are helpers at a program's start */
};

struct timed_thread {
	u32 pid, tid;
	u64 used, read_at; /* its CPU time, and when /proc last gave that */
	u64 running_since; /* 0 if it is not known to be on a CPU */
	u64 reported;

	u32 parent, children_exited;
	int guard; /* a descriptor, or -1 */
};

struct change_of_state {
	u64 time;
	u32 pid, tid, parent;
	enum {
		BORN,
		SWITCHED_IN,
		SWITCHED_OUT,
		EXECUTED,
		EXITED,
		SWITCHES_MISSED
	} kind;
};

/* The guard lasts while the descriptor is open. -1 if there is none to be had. */
static int swap_guard_open(u32 tid)
{
	struct perf_event_attr attr = dummy_attr();
	AUTO_CLOSE int fd = perf_event_open(&attr, (int)tid, -1, -1, 0);

	return fd >= 0 && descriptors_leave_room(fd) ? TAKE_FD(fd) : -1;
}

static struct timed_thread *add_thread(struct cpu_times *times, u32 pid, u32 tid)
{
	struct timed_thread *thread = NEW(struct timed_thread, pid, tid, .guard = -1);

	map_entry(&times->threads, tid)->pointer = thread;
	return thread;
}

static void timed_thread_free(struct timed_thread *thread)
{
	fd_drop(&thread->guard);
	free(thread);
}

void cpu_times_attach(struct cpu_times *times, u32 tid, bool guarded)
{
	if (map_get_pointer(&times->threads, tid))
		return;

	struct timed_thread *thread = add_thread(times, proc_status(tid).pid, tid);

	if (guarded)
		thread->guard = swap_guard_open(tid);
}

static void read_from_proc(struct cpu_times *times)
{
	u64 start = clock_now(CLOCK_MONOTONIC), now = start;

	map_foreach(entry, &times->threads) {
		struct timed_thread *thread = entry->pointer;
		u64 used = proc_cpu_time(thread->pid, thread->tid);

		now = clock_now(CLOCK_MONOTONIC);
		if (!used)
			continue;
		thread->used = used;
		thread->read_at = now;
		/* If it is not running, its next record is a switch in, which corrects this. */
		thread->running_since = times->switches_off ? 0 : now;
	}
	times->missed_switches = times->switches_off;
	times->next_reading = now + MAX((now - start) * READING_COST_RATIO, LEAST_READING_INTERVAL);
}

static void report(const struct cpu_times *times, struct timed_thread *thread, u64 time,
		   struct buffer *out)
{
	struct read_record read = { thread->pid, thread->tid,
				    thread->used - MIN(thread->used, thread->reported) };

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
		change = (struct change_of_state){ trailer->time, task.pid, task.tid,
						   task.parent_tid, BORN };
	} else {
		return;
	}
	vec_push(&times->pending, change);
}

void cpu_times_note_gap(struct cpu_times *times, u64 time)
{
	vec_push(&times->pending, (struct change_of_state){ time, .kind = SWITCHES_MISSED });
}

void cpu_times_note_switches(struct cpu_times *times, bool off)
{
	times->switches_off = off;
	cpu_times_note_gap(times, clock_now(CLOCK_MONOTONIC));
}

static void end_run(struct timed_thread *thread, u64 time)
{
	u64 since = MAX(thread->running_since, thread->read_at);

	if (thread->running_since && time > since)
		thread->used += time - since;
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

static void follow_exit(struct cpu_times *times, struct timed_thread *thread, u64 time,
			struct activity *activity, struct buffer *out)
{
	struct timed_thread *parent = map_get_pointer(&times->threads, thread->parent);

	end_run(thread, time);
	/* Runs include any time for which the host stopped this virtual machine. /proc does not. */
	if (times->event && thread->used >= SHORT_LIFE) {
		u64 used = proc_cpu_time(thread->pid, thread->tid);

		if (used && used < thread->used)
			thread->used = used;
	}
	report(times, thread, time, out);
	if (thread->used < SHORT_LIFE) {
		activity->short_lives++;
		activity->short_time += thread->used;
	}
	if (parent && ++parent->children_exited == SPAWNER_CHILDREN && parent->guard < 0)
		parent->guard = swap_guard_open(parent->tid);
	map_remove(&times->threads, thread->tid);
	timed_thread_free(thread);
}

static void apply(struct cpu_times *times, const struct change_of_state *change,
		  struct activity *activity, struct buffer *out)
{
	struct timed_thread *thread = map_get_pointer(&times->threads, change->tid);

	if (change->kind == SWITCHES_MISSED) {
		times->missed_switches = true;
		map_foreach(entry, &times->threads)
			((struct timed_thread *)entry->pointer)->running_since = 0;
	} else if (!thread && change->kind == BORN) {
		add_thread(times, change->pid, change->tid)->parent = change->parent;
		activity->births++;
	} else if (!thread) {
		if (change->kind == EXECUTED)
			become_leader(times, change, out);
	} else if (change->kind == SWITCHED_IN) {
		thread->running_since = change->time;
	} else if (change->kind == SWITCHED_OUT) {
		end_run(thread, change->time);
		activity->switches++;
	} else if (change->kind == EXITED) {
		follow_exit(times, thread, change->time, activity, out);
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
	if (times->event && times->missed_switches && until >= times->next_reading)
		read_from_proc(times);
	return activity;
}

void cpu_times_report(struct cpu_times *times, struct buffer *out)
{
	u64 now = clock_now(CLOCK_MONOTONIC);

	if (!times->event)
		return;
	read_from_proc(times);
	map_foreach(entry, &times->threads)
		report(times, entry->pointer, now, out);
}

void cpu_times_restart(struct cpu_times *times, struct buffer *out)
{
	u64 now = clock_now(CLOCK_MONOTONIC);

	if (!times->event)
		return;
	read_from_proc(times);
	map_foreach(entry, &times->threads) {
		struct timed_thread *thread = entry->pointer;

		thread->reported = thread->used;
		report(times, thread, now, out);
	}
}

void cpu_times_list_processes(const struct cpu_times *times, u32_vec *pids)
{
	AUTO(map_free) struct map listed = { 0 };

	map_foreach(entry, &times->threads) {
		const struct timed_thread *thread = entry->pointer;

		if (set_add(&listed, thread->pid))
			vec_push(pids, thread->pid);
	}
}

void cpu_times_free(struct cpu_times *times)
{
	map_foreach(entry, &times->threads)
		timed_thread_free(entry->pointer);
	map_free(&times->threads);
	vec_free(&times->pending);
}
