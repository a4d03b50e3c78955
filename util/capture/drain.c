#include "util/capture/drain.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base/threads.h"
#include "util/capture/remap.h"
#include "util/capture/wait_watch.h"
#include "util/format/window.h"
#include "util/pipeline/off_cpu.h"
#include "util/workload/signals.h"

/* When the queue is full the rings fill, and the kernel counts what is lost. */
#define MAX_QUEUED_BYTES (512ULL << 20)
/* The reader wakes to cold caches, so it is given its work in batches. */
#define WAKE_BYTES (4 << 20)
#define WAKE_INTERVAL (200 * NSEC_PER_MSEC)

enum {
	BUSY_POLL_MS = 2,  /* after a mapping, since more follow, and their files may not last */
	CHURN_POLL_MS = 8, /* while threads are born, which may need guards and pacing */
	IDLE_POLL_MS = 32
};

struct drain {
	struct drain_options options;
	pthread_t thread;
	atomic_bool stopping;

	struct buffer made;       /* records of our own */
	struct cpu_times *times;  /* NULL when it is CPUs that are watched */
	struct wait_watch *waits; /* NULL without --off-cpu */
	struct remap remap;
	struct activity activity; /* in the last round */
	u64 reported_at, waits_reported_at;

	pthread_mutex_t lock; /* guards all that follows */
	pthread_cond_t changed;
	VEC(struct chunk *) queue;
	size_t taken;
	u64 queued_bytes;
	u64 ended_at;
};

/* Asks to be run promptly when woken, by whichever means this user and kernel have. */
static void ask_for_low_latency(void)
{
	struct {
		u32 size, policy;
		u64 flags;
		s32 nice;
		u32 priority;
		u64 runtime, deadline, period;
	} real_time = { sizeof(real_time), SCHED_FIFO, .priority = 1 },
	  short_slice = { sizeof(short_slice), SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
			  .runtime = 100000 };

	if (syscall(SYS_sched_setattr, 0, &real_time, 0))
		syscall(SYS_sched_setattr, 0, &short_slice, 0);
}

/*
 * To make a huge page, khugepaged locks the address space. It has the lowest priority, so a busy
 * workload can hold it up for seconds, and the drain with it. Children inherit this setting, so the
 * command must have been forked already. Returns whether huge pages were allowed before.
 */
static bool allow_huge_pages(bool allowed)
{
	bool were_allowed = !prctl(PR_GET_THP_DISABLE, 0UL, 0UL, 0UL, 0UL);

	if (allowed != were_allowed)
		prctl(PR_SET_THP_DISABLE, (unsigned long)!allowed, 0UL, 0UL, 0UL);
	return were_allowed;
}

static void enqueue(struct drain *drain, struct chunk *chunk, bool wake)
{
	pthread_mutex_lock(&drain->lock);
	vec_push(&drain->queue, chunk);
	drain->queued_bytes += chunk->size;
	wake |= drain->queued_bytes >= WAKE_BYTES;
	while (drain->queued_bytes > MAX_QUEUED_BYTES && !drain->stopping) {
		pthread_cond_broadcast(&drain->changed);
		pthread_cond_wait(&drain->changed, &drain->lock);
	}
	pthread_mutex_unlock(&drain->lock);
	if (wake)
		pthread_cond_broadcast(&drain->changed);
}

/* mprof's own records carry times, so they may go just before the kernel's of the same round. */
static void enqueue_made(struct drain *drain)
{
	if (drain->made.len)
		enqueue(drain, chunk_from(&drain->made), false);
}

/* The earliest that the kernel can have dropped a record other than a sample. */
static u64 overflow_time(const struct drain *drain, const struct drained *drained)
{
	u64 earliest = drained->time;

	vec_foreach(ring, &drain->options.instruments->rings) {
		if (!ring->filled_by)
			continue;

		struct record last = record_at(ring->filled_by, NULL);
		u64 time = record_time(drain->options.header, &last);

		earliest = MIN(earliest, time);
	}
	return earliest;
}

static void follow_threads(struct drain *drain, const struct drained *drained)
{
	struct drain_options *options = &drain->options;
	struct window window = { cursor_over(drained->chunk->bytes, drained->chunk->size) };
	struct record record;
	struct sample sample;

	while (window_take(&window, &record) == WINDOW_RECORD) {
		if (!sample_parse(options->header, &record, &sample) || !sample.event)
			continue;
		if (drain->waits)
			wait_watch_note(drain->waits, &record, &sample);
		if (!drain->times)
			continue;
		if (record.type == PERF_RECORD_SAMPLE)
			pacing_note_sample(&options->pacing, &record, &sample);
		else
			cpu_times_note(drain->times, &record, &sample);
	}
	if (drained->overflowed && drain->waits)
		wait_watch_note_gap(drain->waits, overflow_time(drain, drained), &drain->made);
	if (!drain->times)
		return;
	if (drained->overflowed)
		cpu_times_note_gap(drain->times, overflow_time(drain, drained));
	drain->activity = cpu_times_advance(drain->times, drained->time, &drain->made);
}

/* Empties the rings once. The caller queues the result. */
static struct drained take_round(struct drain *drain)
{
	assert_thread(THREAD_DRAIN);

	const struct drain_options *options = &drain->options;

	helper_note_draining(options->header->live.helper, true);

	struct drained drained =
		rings_drain(&options->instruments->rings, options->instruments->dump_size);

	helper_note_draining(options->header->live.helper, false);
	if (options->instruments->exec_rings.len)
		cmdlines_read(&options->instruments->cmdlines, drained.chunk, options->header,
			      &drain->made);
	if (drain->times || drain->waits)
		follow_threads(drain, &drained);
	if (drained.overflowed)
		remap_after_overflow(&drain->remap, overflow_time(drain, &drained), &drain->made);
	remap_continue(&drain->remap, &drain->made);
	return drained;
}

/* Adjusts the counters to the last round, and reports CPU times when that is due. */
static void steer(struct drain *drain, u64 now)
{
	struct drain_options *options = &drain->options;

	pacing_update(&options->pacing, drain->activity, drain->times);
	if (options->cpu_time_interval && now - drain->reported_at >= options->cpu_time_interval) {
		cpu_times_report(drain->times, &drain->made);
		drain->reported_at = now;
	}
}

static void watch_waits(struct drain *drain, u64 now)
{
	u64 interval = drain->options.cpu_time_interval;

	wait_watch_update(drain->waits, &drain->made);
	/* Several times for each update of the view, since the two do not keep in step. */
	if (interval && now - drain->waits_reported_at >= interval / 4) {
		off_cpu_write_mark(&drain->made, drain->options.header, OFF_CPU_UPDATE, now);
		drain->waits_reported_at = now;
	}
}

/* How long the next look can wait, in milliseconds. */
static int next_patience(const struct drain *drain, const struct drained *drained, int patience)
{
	if (drain->remap.unread.len)
		return 0;
	if (drained->has_mappings)
		return BUSY_POLL_MS;
	if (drain->activity.births || pacing_is_raised(&drain->options.pacing))
		return MIN(patience * 2 + 1, CHURN_POLL_MS);
	return MIN(patience * 2 + 1, IDLE_POLL_MS);
}

static void end_measuring(struct drain *drain, bool had_begun)
{
	const struct drain_options *options = &drain->options;
	u64 stopped_at = clock_now(CLOCK_MONOTONIC);

	counters_disable(&options->instruments->counters);
	struct chunk *last = take_round(drain).chunk;

	if (drain->times && had_begun)
		cpu_times_report(drain->times, &drain->made);
	if (drain->waits)
		wait_watch_end(drain->waits, stopped_at, &drain->made);
	run_reap(options->run);
	enqueue_made(drain);
	enqueue(drain, last, false);
	pthread_mutex_lock(&drain->lock);
	drain->ended_at = stopped_at;
	pthread_cond_broadcast(&drain->changed);
	pthread_mutex_unlock(&drain->lock);
}

static void drain_rings(void *argument)
{
	struct drain *drain = argument;
	const struct drain_options *options = &drain->options;
	AUTO_VEC VEC(struct pollfd) waits = { 0 };
	bool measuring = !options->run->target->delay;
	int patience = drain->waits ? 0 : BUSY_POLL_MS; /* for the waits that are open */
	u64 woke_reader = 0;
	bool had_huge_pages = allow_huge_pages(false);

	ask_for_low_latency();
	vec_push(&waits, (struct pollfd){ signals_wakeup_fd(), POLLIN });
	vec_foreach(ring, &options->instruments->rings)
		vec_push(&waits, (struct pollfd){ ring->fd, POLLIN });
	vec_foreach(ring, &options->instruments->exec_rings)
		vec_push(&waits, (struct pollfd){ ring->fd, POLLIN });
	for (enum run_state state;
	     (state = run_poll(options->run)) != RUN_OVER && !drain->stopping;) {
		bool begins = state == RUN_MEASURING && !measuring;
		u64 timeout = begins ? 0 : run_timeout(options->run, patience) * NSEC_PER_MSEC;

		timeout = cmdlines_patience(&options->instruments->cmdlines, timeout);
		ppoll(waits.items, waits.len, &(struct timespec){ .tv_nsec = (long)timeout }, NULL);

		struct drained drained = take_round(drain);
		bool wake = drained.has_mappings || drained.overflowed ||
			    drained.time - woke_reader >= WAKE_INTERVAL;

		if (measuring && drain->times)
			steer(drain, drained.time);
		if (begins)
			instruments_begin(options->instruments, &drain->made);
		measuring |= begins;
		if (measuring && drain->waits)
			watch_waits(drain, drained.time);
		if (wake)
			woke_reader = drained.time;
		patience = next_patience(drain, &drained, patience);
		if (drain->waits)
			patience = wait_watch_patience(drain->waits, patience);
		enqueue_made(drain);
		enqueue(drain, drained.chunk, wake);
	}
	allow_huge_pages(had_huge_pages);
	end_measuring(drain, measuring);
}

struct error *drain_start(const struct drain_options *options, struct drain **out)
{
	struct cpu_times *times =
		target_is_machine(options->run->target) ? NULL : &options->instruments->times;
	AUTO_FREE struct drain *drain = NEW(
		struct drain, .options = *options, .lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER, .times = times,
		.remap = { options->header, instruments_trackers(options->instruments), times });

	drain->options.pacing.window_start = options->run->started_at;
	if (options->header->live.switches)
		drain->waits = wait_watch_new(options->header, &options->instruments->counters,
					      options->run);
	rings_reuse_memory();
	TRY(thread_start(&drain->thread, THREAD_DRAIN, drain_rings, drain));
	*out = TAKE(drain);
	return NULL;
}

struct chunk *drain_take(struct drain *drain)
{
	struct chunk *chunk = NULL;

	pthread_mutex_lock(&drain->lock);
	while (drain->taken == drain->queue.len && !drain->ended_at)
		pthread_cond_wait(&drain->changed, &drain->lock);
	if (drain->taken < drain->queue.len) {
		if (drain->queued_bytes > MAX_QUEUED_BYTES)
			pthread_cond_broadcast(&drain->changed); /* the drain waits for room */
		chunk = drain->queue.items[drain->taken++];
		drain->queued_bytes -= chunk->size;
	}
	if (drain->taken == drain->queue.len)
		drain->taken = drain->queue.len = 0;
	pthread_mutex_unlock(&drain->lock);
	return chunk;
}

u64 drain_ended_at(const struct drain *drain)
{
	assert(drain->ended_at);
	return drain->ended_at;
}

void drain_stop(struct drain *drain)
{
	pthread_mutex_lock(&drain->lock);
	drain->stopping = true;
	pthread_cond_broadcast(&drain->changed);
	pthread_mutex_unlock(&drain->lock);
}

void drain_free(struct drain *drain)
{
	drain_stop(drain);
	pthread_join(drain->thread, NULL);
	while (drain->taken < drain->queue.len)
		chunk_release(drain->queue.items[drain->taken++]);
	vec_free(&drain->queue);
	vec_free(&drain->made);
	vec_free(&drain->remap.unread);
	wait_watch_drop(&drain->waits);
	pacing_free(&drain->options.pacing);
	free(drain);
}
