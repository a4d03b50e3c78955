/*
 * Estimates where one thread's short waits were, when only some of them have stacks. Those serve as
 * examples. Every wait's length is known, and one without a stack is charged to a recent example in
 * its class of lengths. That is drawn at random, in proportion to the time that each stands for.
 * The kernel samples long and short waits alike, so its examples weigh their length. A read from
 * /proc is more likely to fall in a long one, so those weigh the same.
 *
 * Taking a stack lengthens a wait by tens of microseconds. Classes are therefore wide, since the
 * example that is nearest in length would often be of a shorter kind of wait.
 *
 * A wait for a CPU that has no such example is charged to the thread's last sample on a CPU.
 */
#pragma once

#include "util/pipeline/wait_queue.h"

enum {
	/* A class is a power of two in length, but the first takes all that is shorter too. */
	FIRST_CLASS_BITS = 18,
	FIRST_CLASS_BITS_FOR_READS = 21, /* they need none below the time between two */
	LENGTH_CLASSES = LONG_WAIT_BITS - FIRST_CLASS_BITS + 1
};

struct example_class {
	VEC(struct example) examples; /* oldest first; one without a stack awaits a real one */
};

/* Zeroed, it is ready. Each function may queue estimates, dated at the wait's end or at `now`. */
struct wait_examples {
	struct example_class blocked[LENGTH_CLASSES], runnable[LENGTH_CLASSES], on_cpu;
	bool has_kernel_samples;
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
