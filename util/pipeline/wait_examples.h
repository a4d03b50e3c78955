/*
 * Estimates where one thread's short waits were, when only some of them have stacks. Those serve as
 * examples. Every wait's length is known, and one without a stack is charged to a recent example in
 * its class of lengths. That is drawn at random, in proportion to the time that each stands for.
 *
 * The kernel samples long and short waits alike, so each of its examples stands for as many waits.
 * Its samples lengthen a wait by tens of microseconds, which are taken off again. That is known
 * only on average, so classes are wide. A read from /proc must fit in the wait. Its chance grows
 * with the room that it has, so the number of waits that its example stands for falls with that.
 *
 * A wait for a CPU that has no such example is charged to the thread's last sample on a CPU.
 */
#pragma once

#include "util/pipeline/wait_queue.h"

enum {
	/* A class is a power of two in length, but the first takes all that is shorter too. */
	FIRST_CLASS_BITS = 18,
	SECOND_CLASS_BITS_FOR_READS = 21, /* they are too few for more classes below this */
	LENGTH_CLASSES = LONG_WAIT_BITS - FIRST_CLASS_BITS + 1
};

struct example_class {
	VEC(struct example) examples; /* oldest first; one without a stack awaits a real one */
};

struct recent_mean {
	double value;
	u32 count;
};

/* Zeroed, it is ready. Each function may queue estimates, dated at the wait's end or at `now`. */
struct wait_examples {
	struct example_class blocked[LENGTH_CLASSES], runnable[LENGTH_CLASSES], on_cpu;
	struct recent_mean sampled_length, missed_length;
};

/* Takes over the stacks of a wait that has ended, if it is short. */
void wait_examples_add(struct wait_examples *all, struct wait *wait, struct wait_queue *queue);
void wait_examples_add_cpu_sample(struct wait_examples *all, const struct sample *sample,
				  struct wait_queue *queue);
/* For a wait that has ended without a stack. If it was blocked, it must be short. */
void wait_examples_charge(struct wait_examples *all, const struct wait *wait,
			  struct wait_queue *queue);
/* Queues all that has been charged, and frees the examples. */
void wait_examples_settle(struct wait_examples *all, u64 now, struct wait_queue *queue);
