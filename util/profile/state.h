/* At each moment a thread is in one of three states. Wall-clock time is the sum of all three. */
#pragma once

#include "util/profile/profile.h"

enum thread_state {
	STATE_RUNNING,
	STATE_BLOCKED,
	STATE_RUNNABLE, /* ready to run, and waiting for a CPU */
	STATE_COUNT
};

/* What a thread was doing in the samples that end in a stack. */
static inline enum thread_state stack_state(const struct profile *profile, u32 stack)
{
	const struct origin *origin = stack_origin(profile, stack);

	if (origin->is_runnable)
		return STATE_RUNNABLE;
	return origin->waits ? STATE_BLOCKED : STATE_RUNNING;
}

static inline const char *state_name(enum thread_state state)
{
	static const char *const names[] = { "running", "blocked", "runnable" };

	return names[state];
}

/* Nanoseconds in each state. */
struct state_times {
	u64 in[STATE_COUNT];
};

static inline void state_times_add(struct state_times *sum, struct state_times more)
{
	for (size_t state = 0; state < STATE_COUNT; state++)
		sum->in[state] += more.in[state];
}

/* The state with the most time. */
static inline enum thread_state state_times_main(struct state_times times)
{
	enum thread_state most = STATE_RUNNING;

	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		if (times.in[state] > times.in[most])
			most = state;
	return most;
}
