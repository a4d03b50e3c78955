#include "util/pipeline/gaps.h"

enum {
	NAMES_LISTED = 3
};

void gaps_explain_unsampled(const struct pipeline *pipeline, const struct event *event,
			    bool lost_samples, struct buffer *out)
{
	const struct coverage *coverage = &pipeline->coverage;
	u64 notable = coverage->unsampled.time / 10;
	u64 in_long_threads =
		coverage->unsampled.time - coverage->in_short_threads - coverage->after_exits;
	bool much_after_exits = coverage->after_exits > notable;
	AUTO_VEC name_vec causes = { 0 };

	if (coverage->in_short_threads > notable)
		vec_push(&causes, "in short threads, after their last sample (raise -F)");
	if (much_after_exits && coverage->dropped.len)
		vec_push(&causes, "in set-id programs");
	if (lost_samples)
		vec_push(&causes, "while samples were lost");
	if (event->attr.exclude_kernel)
		vec_push(&causes, "in the kernel, which takes sudo to sample");
	else if ((much_after_exits && !coverage->dropped.len) ||
		 (in_long_threads > notable && !lost_samples))
		vec_push(&causes,
			 "where the timer was off: in switches, exits, or a thread's last period");
	vec_foreach(cause, &causes)
		buffer_printf(out, "%s%s", cause == causes.items ? "It was spent " : "; ", *cause);
	buffer_add_text(out, causes.len ? "." : "");
}

static void add_distinct(name_vec *names, const char *name)
{
	if (name && names->len <= NAMES_LISTED && !vec_contains(names, name))
		vec_push(names, name);
}

static void add_names(const name_vec *names, struct buffer *out)
{
	for (size_t i = 0; i < MIN(names->len, NAMES_LISTED); i++)
		buffer_printf(out, "%s%s", i ? ", " : "", names->items[i]);
	buffer_add_text(out, names->len > NAMES_LISTED ? " and others" : "");
}

static void describe_dropped(const struct coverage *coverage, struct buffer *out)
{
	AUTO_VEC name_vec names = { 0 };

	vec_foreach(dropped, &coverage->dropped)
		add_distinct(&names, dropped->comm);
	if (!names.len)
		return;
	buffer_add_text(out, "Not sampled: ");
	add_names(&names, out);
	buffer_add_text(
		out,
		". The kernel stops recording a process that runs a set-id or unreadable program; only root can profile it, with 'sudo mprof record -a COMMAND'.\n");
}

/* If every thread that was there at the start has exited, that is what ended the recording. */
static void describe_survivors(const struct tasks *tasks, struct buffer *out)
{
	AUTO_VEC name_vec names = { 0 };
	s32 lowest_pid = INT32_MAX;

	map_foreach(entry, &tasks->threads) {
		const struct thread *thread = entry->pointer;

		if (thread->exited || thread->tid <= 0)
			continue;
		if (!thread->process->forked)
			return;
		if (thread->tid == thread->process->pid)
			add_distinct(&names, thread->comm);
		lowest_pid = MIN(lowest_pid, thread->process->pid);
	}
	if (!names.len)
		return;
	buffer_add_text(out, "Still running when the recording ended: ");
	add_names(&names, out);
	buffer_printf(
		out,
		". Record a daemon in its foreground mode, or attach to it with 'mprof record -p %d'.\n",
		lowest_pid);
}

static bool may_have_lost_records(const struct pipeline *pipeline)
{
	vec_foreach(event, &pipeline->header->events)
		if (!losses_are_only_samples(&pipeline->losses, *event))
			return true;
	return pipeline->machines->mappings_lost_until != 0;
}

void gaps_describe_missed(const struct pipeline *pipeline, struct buffer *out)
{
	const struct coverage *coverage = &pipeline->coverage;
	const struct perf_event_attr *first = &pipeline->header->events.items[0]->attr;
	bool group_is_not_inherited = first->sample_type & PERF_SAMPLE_READ && !first->inherit;

	if (pipeline->machines->mappings_lost_until)
		buffer_add_text(
			out,
			"Records of mappings were lost, so samples have no names until those had been read again. Record with a larger -m.\n");
	if (group_is_not_inherited && coverage->has_later_threads &&
	    !coverage->sampled_later_threads)
		buffer_add_text(
			out,
			"Threads and processes that started later were not sampled, because of :S. Leave that out, use -a, or record with mprof on Linux 6.12 or later.\n");
	/* The rest is inferred from records that are absent, which proves nothing after a loss. */
	if (may_have_lost_records(pipeline))
		return;
	describe_dropped(coverage, out);
	if (first->inherit)
		describe_survivors(&pipeline->machines->tasks, out);
}
