/*
 * The wait log has each time that a thread was blocked, with the stack of its waker: the thread or
 * interrupt that ended the wait. A waker's stack is among the profile's stacks, but has no weight.
 *
 * The log also finds the idle threads: those that blocked once and never woke. It watches the
 * samples that the filter rejects too, since a filter chooses waits, not what is known of them.
 */
#pragma once

#include "util/profile/profile.h"

/* Each is a stack, or 0 if it is not known. */
struct waker {
	u32 stack;
	/* Where it was during the wait. A tail call to unlock leaves a lock's holder only here. */
	u32 before;
};

struct logged_wait {
	struct timed_sample sample;
	struct waker waker;
	u64 earlier;      /* a live wait comes in pieces: the length of those before this one */
	u32 count;        /* the waits that it stands for */
	bool is_estimate; /* it is a sum of short waits, with the stack of one like them */
};

struct wait_log {
	VEC(struct logged_wait) waits; /* in the order in which they ended */
	size_t idle_threads;
	u64 idle_time;

	struct map histories; /* struct history, by pid and tid */
	u64 last_time;
	/* The last waker's sample. The wait that it ended comes next. */
	struct {
		u64 time;
		s32 woken_tid;
		u32 stack;
		const struct history *thread; /* NULL for an interrupt */
	} wakeup;
};

bool header_has_wakers(const struct header *header);

/* Takes note of any item, before the filter sees it. */
void wait_log_watch(struct profile *profile, const struct item *item);
/* Logs the sample that was just watched, if it is of blocked time. */
void wait_log_add(struct profile *profile, const struct item *item, struct timed_sample sample);
/* After the last item: moves each idle thread's wait to an origin that is marked as idle. */
void wait_log_settle(struct profile *profile);
void wait_log_free(struct wait_log *log);

/* For a live profile (forget.h): drops the oldest waits. */
void wait_log_forget(struct wait_log *log, size_t count);
/* Sets the marks of the wakers' stacks. */
void wait_log_mark(const struct wait_log *log, u32 *stacks);
/* Takes the new index of each stack and task. */
void wait_log_renumber(struct wait_log *log, const u32 *stacks, const u32 *tasks);
