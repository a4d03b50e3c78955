/*
 * What a recording's samples leave out, as its other records show: CPU time between samples,
 * programs that the kernel stopped recording, and processes that outlived the recording.
 */
#pragma once

#include "util/pipeline/item.h"

/* Below this percentage it is only the last part of each thread's last period. */
#define LEAST_UNSAMPLED_PERCENT 2.0

struct event_coverage {
	u64 sampled; /* the sum of its periods */
	u64 counted; /* by its counters; 0 if the recording does not say */
	/* Of waits, the parts of `sampled` that have no stack of their own: see
	 * util/format/waits.h. */
	u64 estimated, near_cpu_samples, without_stack;
};

/* A set-id or unreadable program, which the kernel stops recording at its exec(). */
struct dropped_program {
	s32 pid;
	const char *comm;
};

/* Zeroed, it is ready. */
struct coverage {
	VEC(struct event_coverage) events;
	bool times_threads; /* the recording has each thread's CPU time */
	struct unsampled unsampled;
	u64 in_short_threads, after_exits; /* parts of that */
	struct map surplus; /* by thread name: sampled time beyond what the threads used */
	struct arena arena;

	VEC(struct dropped_program) dropped; /* the first few */
	bool has_mappings, has_later_threads, sampled_later_threads;
	bool has_refused_stacks; /* of waits */
};

void coverage_note_wait(struct coverage *coverage, const struct sample *sample);

static inline void coverage_note_sample(struct coverage *coverage, const struct sample *sample,
					struct thread *thread)
{
	size_t event = sample->event->index;

	vec_extend_to(&coverage->events, event + 1);
	coverage->events.items[event].sampled += sample->period;
	if (event == 0)
		thread->sampled += sample->period;
	if (UNLIKELY(sample->address) && event_is_wait(sample->event))
		coverage_note_wait(coverage, sample);
	coverage->sampled_later_threads |= thread->forked;
}

/*
 * Takes in any other record, after the tasks have. Sets the item's unsampled time, and the thread
 * that spent it. Time with no thread was spent in the last part of exits, which no event sees.
 */
void coverage_note_record(struct coverage *coverage, struct tasks *tasks, struct item *item);
/* Whether the kernel stopped recording this thread when it called exec(), given its EXIT record. */
bool coverage_is_dropped(const struct coverage *coverage, const struct thread *thread);

/* The percentage of the first event's time that is unsampled. */
double coverage_unsampled_percent(const struct coverage *coverage);
void coverage_free(struct coverage *coverage);
