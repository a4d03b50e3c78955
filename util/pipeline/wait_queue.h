/* A wait with all that is known of it, and the queue of samples that such waits are turned into. */
#pragma once

#include "util/format/waits.h"
#include "util/pipeline/item.h"

/* A sample's thread and unwound stack, which outlive its record. Zeroed, it has none. */
struct kept_stack {
	bool is_known;
	s32 pid, tid, cpu;
	u16 cpumode;
	u64 ip;
	u64_vec chain;
};

void kept_stack_set(struct kept_stack *stack, const struct sample *sample);

/* The time from when a thread left a CPU until it had one again. */
struct wait {
	s32 pid, tid, cpu;
	u64 began, ended;
	u64 woken;        /* when it stopped being blocked; 0 if that was not seen */
	bool is_runnable; /* from the start: the thread was preempted, or is new */
	struct kept_stack stack, waker;
	struct wait_facts facts;
	bool woken_by_interrupt;
	bool was_read;    /* its stack is from /proc */
	u64 reading_time; /* how long that took */
};

void wait_free(struct wait *wait);

/* Zeroed but for its header, it is ready. */
struct wait_queue {
	const struct header *header;
	VEC(struct sample) samples; /* each owns its chain */
	size_t taken;
	struct buffer record; /* of the last one taken */
};

/* Each adds a part of a wait that ends at `now`. A blocked part is preceded by its waker. */
void wait_queue_add_blocked(struct wait_queue *queue, const struct wait *wait, u64 now, u64 length);
void wait_queue_add_runnable(struct wait_queue *queue, const struct wait *wait, u64 now,
			     u64 length);
/* Sets the item's record and sample, until the next call. False if the queue is empty. */
bool wait_queue_take(struct wait_queue *queue, struct item *item);
void wait_queue_free(struct wait_queue *queue);
