#include "util/capture/drain.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* When the queue is full the rings fill, and the kernel counts what is lost. */
#define MAX_QUEUED_BYTES (512ULL << 20)
/* The reader wakes to cold caches, so it is given its work in batches. */
#define WAKE_BYTES (4 << 20)
#define WAKE_INTERVAL (200 * NSEC_PER_MSEC)

/* A quick look soon after a mapping, since more follow, and their files may not last. */
enum {
	BUSY_POLL_MS = 2,
	IDLE_POLL_MS = 32
};

struct drain {
	struct drain_options options;
	pthread_t thread;
	atomic_bool stopping;

	pthread_mutex_t lock;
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

static void *drain_rings(void *argument)
{
	struct drain *drain = argument;
	const struct drain_options *options = &drain->options;
	AUTO_VEC VEC(struct pollfd) waits = { 0 };
	bool enabled = !options->run->target->delay;
	int patience = BUSY_POLL_MS;
	u64 woke_reader = 0;

	ask_for_low_latency();
	vec_push(&waits, (struct pollfd){ options->run->signals, POLLIN });
	vec_foreach(ring, options->rings)
		vec_push(&waits, (struct pollfd){ ring->fd, POLLIN });
	for (enum run_state state;
	     (state = run_poll(options->run)) != RUN_OVER && !drain->stopping;) {
		if (state == RUN_MEASURING && !EXCHANGE(enabled, true)) {
			counters_enable(options->counters, true);
			woke_reader = patience =
				0; /* it has the waits that are open now to look at */
		}
		poll(waits.items, waits.len, run_timeout(options->run, patience));

		struct drained drained = rings_drain(options->rings, options->dump_size);
		u64 now = clock_now(CLOCK_MONOTONIC);
		bool wake = drained.has_mappings || now - woke_reader >= WAKE_INTERVAL;

		woke_reader = wake ? now : woke_reader;
		patience =
			drained.has_mappings ? BUSY_POLL_MS : MIN(patience * 2 + 1, IDLE_POLL_MS);
		enqueue(drain, drained.chunk, wake);
	}
	u64 stopped_at = clock_now(CLOCK_MONOTONIC);

	counters_enable(options->counters, false);
	enqueue(drain, rings_drain(options->rings, options->dump_size).chunk, false);
	pthread_mutex_lock(&drain->lock);
	drain->ended_at = stopped_at;
	pthread_cond_broadcast(&drain->changed);
	pthread_mutex_unlock(&drain->lock);
	return NULL;
}

struct error *drain_start(const struct drain_options *options, struct drain **out)
{
	AUTO_FREE struct drain *drain =
		NEW(struct drain, .options = *options, .lock = PTHREAD_MUTEX_INITIALIZER,
		    .changed = PTHREAD_COND_INITIALIZER);

	rings_reuse_memory();
	errno = pthread_create(&drain->thread, NULL, drain_rings, drain);
	if (errno)
		return error_errno("cannot start a thread");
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
		chunk = drain->queue.items[drain->taken++];
		if (EXCHANGE(drain->queued_bytes, drain->queued_bytes - chunk->size) >
		    MAX_QUEUED_BYTES)
			pthread_cond_broadcast(&drain->changed);
	}
	if (drain->taken == drain->queue.len)
		drain->taken = drain->queue.len = 0;
	pthread_mutex_unlock(&drain->lock);
	return chunk;
}

u64 drain_ended_at(const struct drain *drain)
{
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
	free(drain);
}
