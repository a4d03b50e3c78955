#include "util/profile/wait_log.h"

#include "util/format/waits.h"
#include "util/profile/intern.h"
#include "util/profile/state.h"

enum {
	LONGEST_HANDOFF = 200 * 1000,     /* nanoseconds of running */
	EXIT_DELAY = 1000 * 1000,         /* from killing a process's threads to its EXIT record */
	LONGEST_DEATH = 50 * 1000 * 1000, /* and from that record until they have all woken */
	IDLE_RATIO = 20                   /* an idle thread waited this much longer than it ran */
};

/* What has become of a thread so far. */
struct history {
	u64 waits, cpu_time;
	u64 resumed_at, exited_at;
	/* Of its latest sample on a CPU: */
	u64 ran_at;
	u32 ran_in;
	/* Of its latest wait: */
	u64 ended_at, length;
	u64 earlier; /* the part of that length in earlier pieces */
	u32 waited_in;
	u64 place; /* a hash of its user stack */
	bool open_at_end;
	struct waker waker;
	u64 released_at; /* when a thread that was no fellow waiter woke it; else 0 */
};

static struct history *history_of(struct wait_log *log, s32 pid, s32 tid)
{
	struct map_entry *entry = map_entry(&log->histories, pair_key(pid, tid));

	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct history));
	return entry->pointer;
}

static u64 hash_user_stack(struct chain chain)
{
	size_t start = 0;

	while (start < chain.len && chain.entries[start] != (u64)PERF_CONTEXT_USER)
		start++;
	return hash_bytes(chain.entries + start, (chain.len - start) * sizeof(u64), 0);
}

static void watch_waker(struct profile *profile, const struct item *item)
{
	struct wait_log *log = profile->wait_log;
	const struct sample *sample = &item->sample;
	struct waker_facts facts = waker_facts_of(sample);

	log->wakeup.time = sample->time;
	log->wakeup.woken_tid = facts.woken_tid;
	log->wakeup.stack = intern_stack(profile, item);
	profile->origins.items[profile->stacks.items[log->wakeup.stack].origin].is_interrupt =
		facts.is_interrupt;
	log->wakeup.thread = facts.is_interrupt ? NULL : history_of(log, sample->pid, sample->tid);
}

/*
 * When several threads wait for a lock, its holder wakes only the first, which wakes the next, and
 * so on. They were all waiting for the holder, so it counts as the waker of each.
 */
static bool is_handoff(const struct history *waker, const struct sample *wait, u64 place)
{
	return waker->place == place && waker->released_at > wait->time - wait->period / 2 &&
	       wait->time - waker->resumed_at < LONGEST_HANDOFF;
}

/* Where a waker was: in a wait of its own that fills most of this one, else where it last ran. */
static u32 stack_before(const struct history *waker, const struct sample *wait)
{
	u64 began = wait->time - wait->period, half = wait->period / 2;

	if (waker->length > half && waker->ended_at > began + half)
		return waker->waited_in;
	return waker->ran_at > began ? waker->ran_in : 0;
}

static void watch_wait(struct wait_log *log, struct history *thread, const struct sample *wait)
{
	struct wait_facts facts = wait_facts_of(wait);
	const struct history *waker = log->wakeup.thread;
	bool continues = facts.open_at_start && thread->open_at_end &&
			 thread->ended_at == wait->time - wait->period;

	thread->waits += continues ? 0 : facts.count;
	thread->earlier = continues ? thread->length : 0;
	thread->open_at_end = facts.open_at_end;
	thread->ended_at = wait->time;
	thread->length = thread->earlier + wait->period;
	thread->place = hash_user_stack(wait->chain);
	thread->waker = (struct waker){ 0 };
	thread->released_at = 0;
	if (!log->wakeup.stack || log->wakeup.time != wait->time ||
	    log->wakeup.woken_tid != wait->tid)
		return;
	/* It is used up: other estimates of this thread may be dated at the same time. */
	thread->waker.stack = EXCHANGE(log->wakeup.stack, 0);
	if (!waker || facts.is_estimate)
		return;
	if (is_handoff(waker, wait, thread->place)) {
		thread->waker = waker->waker;
		thread->released_at = waker->released_at;
		return;
	}
	thread->waker.before = stack_before(waker, wait);
	if (waker->place != thread->place)
		thread->released_at = wait->time;
}

bool header_has_wakers(const struct header *header)
{
	vec_foreach(event, &header->events)
		if (event_is_waker(*event))
			return true;
	return false;
}

void wait_log_watch(struct profile *profile, const struct item *item)
{
	struct wait_log *log = profile->wait_log;
	const struct sample *sample = &item->sample;

	if (item->record.type == PERF_RECORD_EXIT && item->thread)
		history_of(log, item->thread->process->pid, item->thread->tid)->exited_at =
			sample->time;
	if (item->record.type != PERF_RECORD_SAMPLE)
		return;
	if (event_is_waker(sample->event)) {
		watch_waker(profile, item);
		return;
	}

	struct history *thread = history_of(log, sample->pid, sample->tid);
	u32 stack = header_has_wakers(profile->header) ? intern_stack(profile, item) : 0;

	log->last_time = MAX(log->last_time, sample->time);
	if (event_is_off_cpu(sample->event)) {
		watch_wait(log, thread, sample);
		thread->waited_in = stack;
	}
	if (event_is_wait(sample->event)) {
		thread->resumed_at = sample->time;
	} else if (event_counts_time(sample->event)) {
		thread->cpu_time += sample->period;
		thread->ran_at = sample->time;
		thread->ran_in = stack;
	}
}

void wait_log_add(struct profile *profile, const struct item *item, struct timed_sample sample)
{
	struct wait_log *log = profile->wait_log;

	if (!event_is_off_cpu(item->sample.event))
		return;

	struct wait_facts facts = wait_facts_of(&item->sample);
	const struct history *thread = history_of(log, item->sample.pid, item->sample.tid);

	vec_push(&log->waits, (struct logged_wait){ sample, thread->waker, thread->earlier,
						    facts.count, facts.is_estimate });
}

/* A process that exits wakes its other threads, only to end them. */
static bool woke_to_die(const struct history *thread, const struct history *leader)
{
	return leader->exited_at && leader->ended_at < thread->ended_at &&
	       thread->ended_at + EXIT_DELAY > leader->exited_at &&
	       thread->ended_at < leader->exited_at + LONGEST_DEATH;
}

static bool is_idle(struct profile *profile, const struct timed_sample *wait)
{
	struct wait_log *log = profile->wait_log;
	const struct task *task = &profile->tasks.items[wait->task];
	const struct history *thread = history_of(log, task->pid, task->tid);
	/* An older recording does not mark the waits that it cut short. */
	bool outlasts_recording =
		thread->open_at_end || (!thread->exited_at && thread->ended_at == log->last_time);

	return thread->waits == 1 && thread->cpu_time <= thread->length / IDLE_RATIO &&
	       (outlasts_recording || woke_to_die(thread, history_of(log, task->pid, task->pid)));
}

/* Gives the same stack in an idle origin. `twins` has those that were made so far. */
static u32 idle_twin(struct profile *profile, struct map *twins, u32 stack)
{
	AUTO_VEC u32_vec missing = { 0 };

	for (u32 at = stack; at && !map_get(twins, at); at = profile->stacks.items[at].parent)
		vec_push(&missing, at);
	while (missing.len) {
		u32 original = missing.items[--missing.len];
		struct stack twin = profile->stacks.items[original];

		twin.leaf = 0;
		if (twin.parent) {
			twin.parent = map_get(twins, twin.parent);
			twin.origin = profile->stacks.items[twin.parent].origin;
		} else {
			vec_push(&profile->origins, profile->origins.items[twin.origin]);
			vec_last(&profile->origins).root = profile->stacks.len;
			vec_last(&profile->origins).is_idle = true;
			twin.origin = profile->origins.len - 1;
		}
		map_entry(twins, original)->value = profile->stacks.len;
		vec_push(&profile->stacks, twin);
	}
	return map_get(twins, stack);
}

static void set_aside(struct profile *profile, struct map *twins, struct timed_sample *wait)
{
	struct weight *left =
		&profile->leaves.items[profile->stacks.items[wait->stack].leaf].weight;

	left->period -= wait->period;
	left->samples--;
	wait->stack = idle_twin(profile, twins, wait->stack);
	profile_weigh(profile, wait->stack, (struct weight){ wait->period, 1 });
}

void wait_log_settle(struct profile *profile)
{
	struct wait_log *log = profile->wait_log;
	AUTO(map_free) struct map twins = { 0 }, stack_of_task = { 0 };
	size_t idle = 0;

	vec_foreach(wait, &log->waits)
		idle += is_idle(profile, &wait->sample);
	/* If nothing ever woke, as in a program that hangs, those waits are the answer. */
	if (!idle || idle == log->waits.len)
		return;
	vec_foreach(wait, &log->waits) {
		if (!is_idle(profile, &wait->sample))
			continue;
		set_aside(profile, &twins, &wait->sample);
		map_entry(&stack_of_task, wait->sample.task)->value = wait->sample.stack;
		log->idle_threads++;
		log->idle_time += wait->sample.period;
	}
	vec_foreach(sample, &profile->timed_samples) {
		u32 stack = map_get(&stack_of_task, sample->task);

		if (stack && stack_state(profile, sample->stack) == STATE_BLOCKED)
			sample->stack = stack;
	}
}

void wait_log_free(struct wait_log *log)
{
	if (!log)
		return;
	map_foreach(entry, &log->histories)
		free(entry->pointer);
	map_free(&log->histories);
	vec_free(&log->waits);
	free(log);
}

void wait_log_forget(struct wait_log *log, size_t count)
{
	size_t kept = log->waits.len - MIN(count, log->waits.len);

	if (kept)
		memmove(log->waits.items, log->waits.items + count,
			kept * sizeof(*log->waits.items));
	log->waits.len = kept;
}

void wait_log_mark(const struct wait_log *log, u32 *stacks)
{
	vec_foreach(wait, &log->waits)
		stacks[wait->waker.stack] = stacks[wait->waker.before] = true;
}

/* Drops those of threads that have exited. A stack that is gone becomes 0. */
static void renumber_histories(struct wait_log *log, const u32 *stacks)
{
	AUTO(map_free) struct map old = EXCHANGE(log->histories, (struct map){ 0 });

	map_foreach(entry, &old) {
		struct history *thread = entry->pointer;

		if (thread->exited_at) {
			free(thread);
			continue;
		}
		thread->ran_in = stacks[thread->ran_in];
		thread->waited_in = stacks[thread->waited_in];
		thread->waker.stack = stacks[thread->waker.stack];
		thread->waker.before = stacks[thread->waker.before];
		map_entry(&log->histories, entry->key)->pointer = thread;
	}
}

void wait_log_renumber(struct wait_log *log, const u32 *stacks, const u32 *tasks)
{
	vec_foreach(wait, &log->waits) {
		wait->sample.stack = stacks[wait->sample.stack];
		wait->sample.task = tasks[wait->sample.task];
		wait->waker.stack = stacks[wait->waker.stack];
		wait->waker.before = stacks[wait->waker.before];
	}
	renumber_histories(log, stacks);
	memset(&log->wakeup, 0, sizeof(log->wakeup));
}
