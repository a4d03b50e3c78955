#include "util/pipeline/off_cpu.h"

#include <unistd.h>

#include "util/pipeline/wait_examples.h"

/* The fields that every tracepoint starts with. */
struct __attribute__((packed)) common_fields {
	u16 type;
	u8 flags, preempt_count;
	u32 tid; /* as the first pid namespace has it, like all ids in tracepoints */
};

enum {
	IN_HARD_INTERRUPT = 0x08,
	IN_SOFT_INTERRUPT = 0x10
};

/* If a thread gets a CPU this soon after another has left it, nothing ran in between. */
#define LONGEST_SWITCH (NSEC_PER_MSEC / 100)

enum waiter_state {
	UNSEEN, /* it has not switched since the records became complete */
	RUNNING,
	WAITING,
	EXITED, /* a recording of whole CPUs goes on to show its last switch */
};

struct waiter {
	enum waiter_state state;
	struct wait wait; /* a running thread's may have its stack already */
	struct wait_examples examples;
	bool is_unreadable; /* /proc refused its stack */
	u32 outer_tid;      /* as tracepoints have it; 0 until that is needed and known */
};

struct off_cpu {
	const struct header *header;
	struct map waiters;    /* by tid */
	struct map inner_tids; /* by outer tid */
	struct map vacated_at; /* by CPU */
	struct wait_queue queue;
	u64 started_at;
	bool is_stopped;
	s32 own_pid;

	struct record held; /* until the queue is empty */
	bool is_holding;
};

struct off_cpu *off_cpu_new(const struct header *header)
{
	return NEW(struct off_cpu, header, .queue = { header }, .own_pid = getpid());
}

static struct waiter *find_waiter(const struct off_cpu *off_cpu, u32 tid)
{
	return map_get_pointer(&off_cpu->waiters, tid);
}

static struct waiter *waiter_of(struct off_cpu *off_cpu, u32 tid)
{
	struct map_entry *entry = map_entry(&off_cpu->waiters, tid);

	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct waiter));
	return entry->pointer;
}

static bool is_blocked(const struct waiter *waiter)
{
	return waiter->state == WAITING && !waiter->wait.is_runnable && !waiter->wait.woken;
}

/* `when` gives the thread, the CPU and the time. */
static void begin_wait(struct waiter *waiter, const struct sample *when, bool is_runnable)
{
	struct wait *wait = &waiter->wait;

	wait->stack.is_known &= waiter->state == RUNNING;
	wait->waker.is_known = false;
	*wait = (struct wait){ when->pid,
			       when->tid,
			       when->cpu,
			       .began = when->time,
			       .is_runnable = is_runnable,
			       .stack = wait->stack,
			       .waker = wait->waker,
			       .facts = { .count = 1 } };
	waiter->state = WAITING;
}

/* Any other is left to be estimated. */
static bool is_sample_of_its_own(const struct wait *wait, u64 now)
{
	return wait->stack.is_known || (!wait->is_runnable && now - wait->began >= LONG_WAIT);
}

static void end_wait(struct off_cpu *off_cpu, struct waiter *waiter, u64 now)
{
	struct wait_queue *queue = &off_cpu->queue;
	struct wait *wait = &waiter->wait;

	if (waiter->state != WAITING || now <= MAX(wait->began, wait->woken))
		return;
	wait->ended = now;
	wait->facts.was_refused = waiter->is_unreadable;
	if (!is_sample_of_its_own(wait, now))
		wait_examples_charge(&waiter->examples, wait, queue);
	else if (is_blocked(waiter))
		wait_queue_add_blocked(queue, wait, now, now - wait->began);
	else
		wait_queue_add_runnable(queue, wait, now, now - MAX(wait->began, wait->woken));
	if (wait->stack.is_known)
		wait_examples_add(&waiter->examples, wait, queue);
}

static void set_state(struct waiter *waiter, enum waiter_state state)
{
	waiter->state = state;
	waiter->wait.stack.is_known = false;
}

/* No wait may span records that are missing: the thread may have run, and be in another. */
static void stop_or_start(struct off_cpu *off_cpu, bool stops, u64 now)
{
	map_foreach(entry, &off_cpu->waiters) {
		struct waiter *waiter = entry->pointer;

		waiter->wait.facts.open_at_end = true;
		if (stops)
			end_wait(off_cpu, waiter, now);
		wait_examples_settle(&waiter->examples, now, &off_cpu->queue);
		set_state(waiter, UNSEEN);
	}
	off_cpu->is_stopped = stops;
	off_cpu->started_at = now;
}

static void split_long_waits(struct off_cpu *off_cpu, u64 now)
{
	map_foreach(entry, &off_cpu->waiters) {
		struct waiter *waiter = entry->pointer;
		struct wait *wait = &waiter->wait;

		if (!is_blocked(waiter) || now < wait->began + LONG_WAIT)
			continue;
		wait->facts.open_at_end = true;
		end_wait(off_cpu, waiter, now);
		wait->began = now;
		wait->facts = (struct wait_facts){ .count = 1, .open_at_start = true };
	}
}

/*
 * The clock of CPU time runs on while one thread hands its CPU to another, so that time is no part
 * of the second's wait. It adds up only in the short waits that are too many to have stacks.
 */
static void leave_out_switch(const struct off_cpu *off_cpu, struct wait *wait,
			     const struct sample *when)
{
	u64 vacated_at = map_get(&off_cpu->vacated_at, when->cpu);

	if (!is_sample_of_its_own(wait, when->time) && vacated_at > wait->began &&
	    when->time - vacated_at < LONGEST_SWITCH)
		wait->began += when->time - vacated_at;
}

static void note_switch(struct off_cpu *off_cpu, const struct record *record,
			const struct sample *trailer)
{
	if (off_cpu->is_stopped || trailer->tid <= 0)
		return; /* the idle task, or a thread that is gone or in another pid namespace */

	struct waiter *waiter = waiter_of(off_cpu, trailer->tid);

	if (waiter->state == EXITED)
		return;
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		begin_wait(waiter, trailer, record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
		map_entry(&off_cpu->vacated_at, trailer->cpu)->value = trailer->time;
	} else {
		leave_out_switch(off_cpu, &waiter->wait, trailer);
		end_wait(off_cpu, waiter, trailer->time);
		set_state(waiter, RUNNING);
	}
}

static void forget_waiter(struct off_cpu *off_cpu, u32 tid, u64 now)
{
	struct waiter *waiter = find_waiter(off_cpu, tid);

	if (!waiter)
		return;
	wait_examples_settle(&waiter->examples, now, &off_cpu->queue);
	wait_free(&waiter->wait);
	if (map_get(&off_cpu->inner_tids, waiter->outer_tid) == tid)
		map_remove(&off_cpu->inner_tids, waiter->outer_tid);
	map_remove(&off_cpu->waiters, tid);
	free(waiter);
}

static void note_birth_or_exit(struct off_cpu *off_cpu, const struct record *record, u64 now)
{
	struct task_record task;

	if (!task_record_parse(record, &task) || task.tid <= 0)
		return;
	forget_waiter(off_cpu, task.tid, now);
	if (record->type == PERF_RECORD_EXIT && off_cpu->header->live.is_of_cpus)
		waiter_of(off_cpu, task.tid)->state = EXITED;
	/* A new thread waits for its first CPU. Beside a cgroup's switches come all births. */
	if (record->type == PERF_RECORD_FORK && !off_cpu->is_stopped &&
	    !off_cpu->header->live.is_of_cpus)
		begin_wait(waiter_of(off_cpu, task.tid),
			   &(struct sample){
				   .time = now, .pid = task.pid, .tid = task.tid, .cpu = -1 },
			   true);
}

/* The thread has a new name or new code, with which its earlier stacks are not to be read. */
static void note_change(struct off_cpu *off_cpu, const struct sample *trailer)
{
	struct waiter *waiter = find_waiter(off_cpu, trailer->tid);

	if (!waiter)
		return;
	wait_examples_settle(&waiter->examples, trailer->time, &off_cpu->queue);
	/* After an exec() by another thread, that has the id of the first, which has exited. */
	if (waiter->state == EXITED)
		set_state(waiter, RUNNING);
}

/* The blocked thread that a sample of a tracepoint wakes; NULL if there is none. */
static struct waiter *find_woken(const struct off_cpu *off_cpu, const struct sample *sample)
{
	const struct waking_format *format = &off_cpu->header->live.waking_format;
	const struct common_fields *common = (const void *)sample->raw;
	u32 tid;

	if (sample->raw_size < format->tid_offset + sizeof(tid) || common->type != format->type)
		return NULL;
	memcpy(&tid, sample->raw + format->tid_offset, sizeof(tid));

	struct waiter *waiter = find_waiter(
		off_cpu, format->has_outer_tids ? map_get(&off_cpu->inner_tids, tid) : tid);

	return waiter && is_blocked(waiter) && sample->time > waiter->wait.began ? waiter : NULL;
}

/* A sample of any tracepoint has both ids of the thread that it was taken on. */
static void learn_outer_tid(struct off_cpu *off_cpu, const struct sample *sample)
{
	const struct common_fields *common = (const void *)sample->raw;
	struct waiter *waiter = find_waiter(off_cpu, sample->tid);

	if (!waiter || sample->raw_size < sizeof(*common))
		return;
	waiter->outer_tid = common->tid;
	map_entry(&off_cpu->inner_tids, common->tid)->value = sample->tid;
}

/* False if the sample is not even worth unwinding. */
static bool note_sample(struct off_cpu *off_cpu, const struct sample *sample)
{
	const struct header *header = off_cpu->header;

	if (!header_is_live_wait(header, sample->event))
		return true;
	/* The command has its events from mprof, and turning those on again turns on mprof's. */
	if (off_cpu->is_stopped || (sample->pid == off_cpu->own_pid && !header->live.is_of_cpus))
		return false;
	if (sample->event != header->live.wakings)
		return sample->tid > 0;
	if (header->live.waking_format.has_outer_tids)
		learn_outer_tid(off_cpu, sample);
	return find_woken(off_cpu, sample);
}

/* False if the record is used up. */
static bool note_record(struct off_cpu *off_cpu, const struct record *record)
{
	struct sample sample;

	if (!sample_parse(off_cpu->header, record, &sample) || !sample.event)
		return true;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return note_sample(off_cpu, &sample);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (sample.cpu >= 0)
			note_switch(off_cpu, record, &sample);
		else if (record->misc == OFF_CPU_UPDATE)
			split_long_waits(off_cpu, sample.time);
		else
			stop_or_start(off_cpu, record->misc == OFF_CPU_STOP, sample.time);
		return false;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		note_birth_or_exit(off_cpu, record, sample.time);
		return true;
	case PERF_RECORD_COMM:
	case PERF_RECORD_MMAP2:
		if (sample.time)
			note_change(off_cpu, &sample);
		return true;
	default:
		return true;
	}
}

enum off_cpu_output off_cpu_next(struct off_cpu *off_cpu, struct source *source, struct item *item)
{
	while (!wait_queue_take(&off_cpu->queue, item)) {
		if (EXCHANGE(off_cpu->is_holding, false)) {
			item->record = off_cpu->held;
			return OFF_CPU_RECORD;
		}
		if (!source->next(source, &off_cpu->held))
			return OFF_CPU_END;
		off_cpu->is_holding = note_record(off_cpu, &off_cpu->held);
	}
	return OFF_CPU_WAIT;
}

/* A read counts only if the thread was in one wait from before it began until after it ended. */
static void take_read_stack(struct off_cpu *off_cpu, const struct sample *sample)
{
	struct waiter *waiter = waiter_of(off_cpu, sample->tid);
	struct wait *wait = &waiter->wait;
	u64 read_from = sample->time - sample->period;

	waiter->is_unreadable = !sample->ip;
	if (waiter->state == UNSEEN && off_cpu->started_at && off_cpu->started_at <= read_from) {
		begin_wait(waiter, sample, false);
		wait->began = off_cpu->started_at;
		wait->facts.open_at_start = true;
	}
	if (sample->ip && is_blocked(waiter) && wait->began <= read_from && !wait->stack.is_known) {
		kept_stack_set(&wait->stack, sample);
		wait->was_read = true;
		wait->reading_time = sample->period;
	}
}

/* An interrupt has nothing to do with the thread that it landed on. */
static void disown_interrupted_thread(struct kept_stack *waker)
{
	size_t kernel_entries = 0;

	while (kernel_entries < waker->chain.len &&
	       waker->chain.items[kernel_entries] != (u64)PERF_CONTEXT_USER)
		kernel_entries++;
	waker->chain.len = kernel_entries;
	waker->pid = waker->tid = 0;
}

static void take_waking(struct off_cpu *off_cpu, const struct sample *sample)
{
	const struct common_fields *common = (const void *)sample->raw;
	struct waiter *waiter = find_woken(off_cpu, sample);

	if (!waiter || !is_sample_of_its_own(&waiter->wait, sample->time))
		return;

	struct wait *wait = &waiter->wait;

	wait->woken = sample->time;
	wait->woken_by_interrupt = common->flags & (IN_HARD_INTERRUPT | IN_SOFT_INTERRUPT);
	wait->facts.was_refused = waiter->is_unreadable;
	kept_stack_set(&wait->waker, sample);
	if (wait->woken_by_interrupt)
		disown_interrupted_thread(&wait->waker);
	wait_queue_add_blocked(&off_cpu->queue, wait, wait->woken, wait->woken - wait->began);
}

/* The SWITCH record comes next. */
static void take_switch_stack(struct off_cpu *off_cpu, const struct sample *sample)
{
	struct waiter *waiter = waiter_of(off_cpu, sample->tid);

	if (waiter->state == EXITED)
		return;
	waiter->state = RUNNING;
	kept_stack_set(&waiter->wait.stack, sample);
}

bool off_cpu_take_sample(struct off_cpu *off_cpu, const struct sample *sample)
{
	const struct header *header = off_cpu->header;

	if (sample->event == header->live.switches)
		take_switch_stack(off_cpu, sample);
	else if (sample->event == header->live.runqueue)
		take_read_stack(off_cpu, sample);
	else if (sample->event == header->live.wakings)
		take_waking(off_cpu, sample);
	else if (event_counts_time(sample->event) && sample->tid > 0)
		wait_examples_add_cpu_sample(&waiter_of(off_cpu, sample->tid)->examples, sample,
					     &off_cpu->queue);
	return header_is_live_wait(header, sample->event);
}

void off_cpu_free(struct off_cpu *off_cpu)
{
	if (!off_cpu)
		return;
	map_foreach(entry, &off_cpu->waiters) {
		struct waiter *waiter = entry->pointer;

		wait_examples_settle(&waiter->examples, 0, &off_cpu->queue);
		wait_free(&waiter->wait);
		free(waiter);
	}
	map_free(&off_cpu->waiters);
	map_free(&off_cpu->inner_tids);
	map_free(&off_cpu->vacated_at);
	wait_queue_free(&off_cpu->queue);
	free(off_cpu);
}

void off_cpu_write_mark(struct buffer *out, const struct header *header, enum off_cpu_mark mark,
			u64 time)
{
	struct event *event = header->live.switches;

	record_end(out, record_begin(out, PERF_RECORD_SWITCH, mark),
		   &(struct sample){ event, .time = time, .id = event->ids.items[0], .pid = -1,
				     .tid = -1, .cpu = -1 });
}
