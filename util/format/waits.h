/*
 * How a recording holds waits. A wait is a sample that is dated at its end, and whose period is its
 * length. A waker is a sample of the thread that ended one, and comes just before it. What else is
 * known of either is packed into the sample's address field, which older recordings lack.
 */
#pragma once

#include "util/format/sample.h"

/* A thread that is blocked for this long, 17 ms, always has a sample of its own. */
#define LONG_WAIT_BITS 24
#define LONG_WAIT BIT(LONG_WAIT_BITS)

struct wait_facts {
	u32 count;               /* of the waits that the sample stands for */
	bool is_estimate;        /* the stack, and any waker, were taken at another moment */
	bool is_near_cpu_sample; /* that moment was the thread's nearest sample on a CPU */
	bool has_no_stack;
	bool was_refused;                /* that is because the thread could not be traced */
	bool open_at_start, open_at_end; /* of the recording, or of a stretch without losses */
	bool after_wakeup;               /* it is for a CPU, and the thread was not preempted */
};

struct waker_facts {
	s32 woken_tid;
	bool is_interrupt; /* the sample then has no thread, and only the kernel's frames */
};

/* The lower half of the field is a number, and these are the bits of the upper half. */
enum {
	WAIT_IS_ESTIMATE = 32,
	WAIT_IS_NEAR_CPU_SAMPLE,
	WAIT_HAS_NO_STACK,
	WAIT_OPEN_AT_START,
	WAIT_OPEN_AT_END,
	WAIT_AFTER_WAKEUP,
	WAIT_WAS_REFUSED,
	WAKER_IS_INTERRUPT = 32
};

static inline struct wait_facts wait_facts_of(const struct sample *sample)
{
	u64 bits = sample->address;

	return (struct wait_facts){ .count = MAX((u32)bits, 1),
				    .is_estimate = bits & BIT(WAIT_IS_ESTIMATE),
				    .is_near_cpu_sample = bits & BIT(WAIT_IS_NEAR_CPU_SAMPLE),
				    .has_no_stack = bits & BIT(WAIT_HAS_NO_STACK),
				    .was_refused = bits & BIT(WAIT_WAS_REFUSED),
				    .open_at_start = bits & BIT(WAIT_OPEN_AT_START),
				    .open_at_end = bits & BIT(WAIT_OPEN_AT_END),
				    .after_wakeup = bits & BIT(WAIT_AFTER_WAKEUP) };
}

static inline u64 wait_facts_pack(struct wait_facts facts)
{
	return facts.count | (u64)facts.is_estimate << WAIT_IS_ESTIMATE |
	       (u64)facts.is_near_cpu_sample << WAIT_IS_NEAR_CPU_SAMPLE |
	       (u64)facts.has_no_stack << WAIT_HAS_NO_STACK |
	       (u64)facts.was_refused << WAIT_WAS_REFUSED |
	       (u64)facts.open_at_start << WAIT_OPEN_AT_START |
	       (u64)facts.open_at_end << WAIT_OPEN_AT_END |
	       (u64)facts.after_wakeup << WAIT_AFTER_WAKEUP;
}

static inline struct waker_facts waker_facts_of(const struct sample *sample)
{
	return (struct waker_facts){ (s32)sample->address,
				     sample->address & BIT(WAKER_IS_INTERRUPT) };
}

static inline u64 waker_facts_pack(struct waker_facts facts)
{
	return (u32)facts.woken_tid | (u64)facts.is_interrupt << WAKER_IS_INTERRUPT;
}
