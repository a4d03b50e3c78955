/*
 * What a recording's samples leave out, as its other records show: CPU time between samples,
 * programs that the kernel stopped recording, and processes that outlived the recording.
 */
#pragma once

#include "util/machine/tasks.h"

/* CPU time of the recording's first event that no sample stands for, and when it was spent. */
struct unsampled {
	u64 time;
	u64 from, until;
};

/* Below this percentage it is only the last part of each thread's last period. */
#define LEAST_UNSAMPLED_PERCENT 2.0

struct event_coverage {
	u64 sampled; /* the sum of its periods */
	u64 counted; /* by its counters; 0 if the recording does not say */
};

struct dropped_program {
	s32 pid;
	const char *comm;
};

struct coverage {
	const struct header *header;
	VEC(struct event_coverage) events;
	bool times_threads; /* the recording has each thread's CPU time */
	struct unsampled unsampled;
	u64 in_short_threads, after_exits; /* parts of that */
	struct map surplus; /* by thread name: sampled time beyond what the threads used */
	struct arena arena;

	VEC(struct dropped_program) dropped; /* the first few */
	bool has_mappings, has_later_threads, sampled_later_threads;
};

static inline void coverage_note_sample(struct coverage *coverage, const struct sample *sample,
					struct thread *thread)
{
	size_t event = sample->event->index;

	vec_extend_to(&coverage->events, event + 1);
	coverage->events.items[event].sampled += sample->period;
	thread->sampled += event ? 0 : sample->period;
	coverage->sampled_later_threads |= thread->forked;
}

/*
 * Takes in any other record, after the tasks have. Gives the unsampled time that it reveals, of
 * `*thread`. If that is NULL, it is of processes in the last part of their exit, which no event
 * sees.
 */
struct unsampled coverage_note_record(struct coverage *coverage, struct tasks *tasks,
				      const struct record *record, const struct sample *trailer,
				      struct thread **thread);
/* Whether the kernel stopped recording this thread when it called exec(), given its EXIT record. */
bool coverage_is_dropped(const struct coverage *coverage, const struct thread *thread);

/* The percentage of the first event's time that is unsampled. */
double coverage_unsampled_percent(const struct coverage *coverage);
/* Appends a sentence on the reasons for unsampled time, and their remedies. */
void coverage_explain_unsampled(const struct coverage *coverage, const struct event *event,
				bool lost_samples, struct buffer *out);
/* Appends a line for each kind of thread or process that the recording missed. */
void coverage_describe_missed(const struct coverage *coverage, const struct tasks *tasks,
			      bool lost_records, struct buffer *out);
void coverage_free(struct coverage *coverage);
