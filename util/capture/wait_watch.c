#include "util/capture/wait_watch.h"

#include <math.h>
#include <sys/ioctl.h>

#include "util/base/proc.h"
#include "util/capture/existing.h"
#include "util/format/waits.h"
#include "util/pipeline/off_cpu.h"

/* From this age a wait is read, which leaves two rounds before it counts as long. */
#define READING_AGE (LONG_WAIT / 2)
/* The most that one round spends on reading, as the rings are filling. */
#define TIME_SLICE NSEC_PER_MSEC
/* A stall is a long wait of a thread that was busy until then. After this it is just idle. */
#define LONGEST_STALL (500 * NSEC_PER_MSEC)
/* In a pause this long, short waits are read too, lest they be left without examples. */
#define LONG_PAUSE (250 * NSEC_PER_MSEC)

enum {
	SAMPLES_A_SECOND = 2000,
	MOST_SAMPLES_SAVED = 4000,
	SAMPLES_TO_RESUME = 100,
	SAMPLES_FOR_STALLS = 2000, /* may be overdrawn, since a stall's waker matters the most */
	PAUSE_COST_RATIO = 100,    /* of the length of a pause to the time that starting it takes */
	SHORT_READS_A_SECOND = 1000,
	MOST_READS_SAVED = 100,
	SHORT_WAITS_POLL_MS = 2,
	LONG_WAITS_POLL_MS = 4
};

struct watched {
	u32 pid;
	u64 switched_at, left_cpu_at; /* the latest times */
	bool is_blocked, needs_read;
	bool was_busy; /* it had last left its CPU only a short time before */
	bool is_followed;
};

struct wait_watch {
	const struct header *header;
	const struct counters *counters;
	const struct run *run;
	bool has_begun;

	struct map threads; /* by tid */
	u32_vec followed;   /* the tids of those that may need a read, or be in a stall */
	size_t next_to_read;
	bool has_backlog; /* of the waits that were open at the start, which count only once read */
	s32 sampled_tid;  /* of the switch sample that the ring's next SWITCH record goes with */

	double sample_credit, read_credit; /* what is left of the two budgets */
	u64 credited_at;
	u64 paused_at;       /* 0 while the kernel's samples are on */
	u64 earliest_resume; /* as each change takes a system call for every counter */
};

struct wait_watch *wait_watch_new(const struct header *header, const struct counters *counters,
				  const struct run *run)
{
	return NEW(struct wait_watch, header, counters, run, .has_begun = counters->starts_at_exec);
}

static struct watched *thread_of(struct wait_watch *watch, u32 tid)
{
	struct map_entry *entry = map_entry(&watch->threads, tid);

	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct watched));
	return entry->pointer;
}

static void forget_thread(struct wait_watch *watch, u32 tid)
{
	free(map_get_pointer(&watch->threads, tid));
	map_remove(&watch->threads, tid);
}

static void follow(struct wait_watch *watch, u32 tid, struct watched *thread)
{
	if (!EXCHANGE(thread->is_followed, true))
		vec_push(&watch->followed, tid);
}

/* The records are complete from `time` on. None of them shows a thread that is blocked already. */
static void start(struct wait_watch *watch, u64 time, struct buffer *out)
{
	off_cpu_write_mark(out, watch->header, OFF_CPU_START, time);
	map_foreach(entry, &watch->threads) {
		struct watched *thread = entry->pointer;

		if (thread->switched_at > time)
			continue;
		thread->switched_at = time;
		thread->left_cpu_at = 0; /* for all that is known, long ago */
		thread->is_blocked = thread->needs_read = true;
		follow(watch, entry->key, thread);
	}
}

static void begin(struct wait_watch *watch, struct buffer *out)
{
	const struct run *run = watch->run;
	AUTO_VEC u32_vec pids = { 0 }, tids = { 0 };

	watch->has_begun = true;
	target_threads(run->target, &tids);
	if (!target_has_tasks(run->target) && !target_is_machine(run->target)) {
		vec_push(&pids, run->workload);
		proc_add_descendants(&pids);
	}
	vec_foreach(pid, &pids)
		proc_list_threads(*pid, &tids);
	vec_foreach(tid, &tids)
		thread_of(watch, *tid);
	start(watch, run->target->delay ? clock_now(CLOCK_MONOTONIC) : run->started_at, out);
}

void wait_watch_note_gap(struct wait_watch *watch, u64 time, struct buffer *out)
{
	if (!watch->has_begun)
		return;
	off_cpu_write_mark(out, watch->header, OFF_CPU_STOP, time);
	start(watch, clock_now(CLOCK_MONOTONIC), out);
}

void wait_watch_end(struct wait_watch *watch, u64 time, struct buffer *out)
{
	if (watch->has_begun)
		off_cpu_write_mark(out, watch->header, OFF_CPU_STOP, time);
}

static void note_switch(struct wait_watch *watch, u16 misc, const struct sample *trailer)
{
	struct watched *thread = thread_of(watch, trailer->tid);
	bool is_out = misc & PERF_RECORD_MISC_SWITCH_OUT;

	if (trailer->time < thread->switched_at)
		return;
	thread->pid = trailer->pid;
	thread->switched_at = trailer->time;
	thread->is_blocked = is_out && !(misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	thread->needs_read = watch->sampled_tid != trailer->tid;
	if (!is_out)
		return;
	thread->was_busy = trailer->time - thread->left_cpu_at < LONG_WAIT;
	thread->left_cpu_at = trailer->time;
	follow(watch, trailer->tid, thread);
}

void wait_watch_note(struct wait_watch *watch, const struct record *record,
		     const struct sample *sample)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (sample->event == watch->header->live.switches)
			watch->sampled_tid = sample->tid;
		if (header_is_live_wait(watch->header, sample->event))
			watch->sample_credit--;
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (sample->tid > 0)
			note_switch(watch, record->misc, sample);
		watch->sampled_tid = 0;
		break;
	case PERF_RECORD_EXIT:
		forget_thread(watch, sample->tid);
		break;
	default:
		break;
	}
}

static bool may_stall(const struct watched *thread, u64 now)
{
	return thread->was_busy && now < thread->left_cpu_at + LONGEST_STALL;
}

/* Drops from the list those that need no more attention. Returns whether any is in a stall. */
static bool review_followed(struct wait_watch *watch, u64 now)
{
	bool has_stall = false;
	size_t kept = 0;

	vec_foreach(tid, &watch->followed) {
		struct watched *thread = map_get_pointer(&watch->threads, *tid);

		if (!thread)
			continue;
		thread->is_followed =
			thread->is_blocked && (thread->needs_read || may_stall(thread, now));
		if (!thread->is_followed)
			continue;
		has_stall |= may_stall(thread, now) && now >= thread->left_cpu_at + READING_AGE;
		watch->followed.items[kept++] = *tid;
	}
	watch->followed.len = kept;
	return has_stall;
}

static bool kernel_samples_waits(const struct wait_watch *watch)
{
	return !watch->counters->events->specs.items[watch->header->live.switches->index]
			.is_made_up;
}

/* Takes the threads in turn, so that each has the same chance. */
static void read_stacks(struct wait_watch *watch, u64 now, struct buffer *out)
{
	bool reads_short = !kernel_samples_waits(watch) ||
			   (watch->paused_at && now - watch->paused_at >= LONG_PAUSE);
	size_t count = watch->followed.len, first = watch->next_to_read;

	watch->has_backlog = false;
	for (size_t i = first; i < first + count; i++) {
		u32 tid = watch->followed.items[i % count];
		struct watched *thread = map_get_pointer(&watch->threads, tid);
		bool is_short = now < thread->left_cpu_at + READING_AGE;

		if (!thread->needs_read || (is_short && (!reads_short || watch->read_credit < 1)))
			continue;
		thread->needs_read = false;
		if (!thread->pid)
			thread->pid = proc_status(tid).pid;
		existing_wait(out, watch->header->live.runqueue, thread->pid, tid,
			      watch->header->live.helper && !is_short);
		if (is_short) {
			watch->read_credit--;
			watch->next_to_read = i % count + 1;
		}
		if (clock_now(CLOCK_MONOTONIC) >= now + TIME_SLICE) {
			watch->has_backlog = !thread->left_cpu_at;
			break;
		}
	}
}

static void request_of_samplers(const struct counters *counters, unsigned long request)
{
	vec_foreach(counter, &counters->all)
		if (counters->events->specs.items[counter->spec].becomes_waits)
			ioctl(counter->fd, request, 0);
}

static void pace_samples(struct wait_watch *watch, u64 now, bool has_stall)
{
	double spendable = watch->sample_credit + (has_stall ? SAMPLES_FOR_STALLS : 0);

	if (!watch->paused_at && spendable < 0) {
		request_of_samplers(watch->counters, PERF_EVENT_IOC_DISABLE);
		watch->paused_at = now;
		watch->earliest_resume =
			now + (clock_now(CLOCK_MONOTONIC) - now) * PAUSE_COST_RATIO;
	} else if (watch->paused_at && spendable >= SAMPLES_TO_RESUME &&
		   now >= watch->earliest_resume) {
		request_of_samplers(watch->counters, PERF_EVENT_IOC_ENABLE);
		watch->paused_at = 0;
	}
}

static void earn_credit(struct wait_watch *watch, u64 now)
{
	double seconds = (double)(now - EXCHANGE(watch->credited_at, now)) / NSEC_PER_SEC;

	watch->sample_credit =
		fmin(watch->sample_credit + seconds * SAMPLES_A_SECOND, MOST_SAMPLES_SAVED);
	watch->read_credit =
		fmin(watch->read_credit + seconds * SHORT_READS_A_SECOND, MOST_READS_SAVED);
}

void wait_watch_update(struct wait_watch *watch, struct buffer *out)
{
	if (!watch->has_begun)
		begin(watch, out);

	u64 now = clock_now(CLOCK_MONOTONIC);

	earn_credit(watch, now);
	pace_samples(watch, now, review_followed(watch, now));
	read_stacks(watch, clock_now(CLOCK_MONOTONIC), out);
}

int wait_watch_patience(const struct wait_watch *watch, int most)
{
	if (watch->has_backlog)
		return 0;
	if (!kernel_samples_waits(watch))
		return MIN(most, SHORT_WAITS_POLL_MS);
	return watch->paused_at || watch->followed.len ? MIN(most, LONG_WAITS_POLL_MS) : most;
}

void wait_watch_free(struct wait_watch *watch)
{
	map_foreach(entry, &watch->threads)
		free(entry->pointer);
	map_free(&watch->threads);
	vec_free(&watch->followed);
	free(watch);
}
