#include "util/pipeline/gaps.h"

#include "util/base/text.h"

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

static const char *list_names(const char *lead, const name_vec *names, struct arena *arena)
{
	AUTO_VEC struct buffer list = { 0 };

	for (size_t i = 0; i < MIN(names->len, NAMES_LISTED); i++)
		buffer_printf(&list, "%s%s", i ? ", " : "", names->items[i]);
	return arena_printf(arena, "%s: %s%s", lead, buffer_text(&list),
			    names->len > NAMES_LISTED ? " and others" : "");
}

static void add_dropped(const struct coverage *coverage, struct arena *arena, gap_vec *gaps)
{
	AUTO_VEC name_vec names = { 0 };

	vec_foreach(dropped, &coverage->dropped)
		add_distinct(&names, dropped->comm);
	if (!names.len)
		return;
	vec_push(
		gaps,
		(struct gap){
			.summary = list_names("Not sampled", &names, arena),
			.advice =
				"The kernel stops recording a process that runs a set-id or unreadable program; only root can profile it, with 'sudo mprof record -a COMMAND'.",
		});
}

/* If every thread that was there at the start has exited, that is what ended the recording. */
static void add_survivors(const struct tasks *tasks, struct arena *arena, gap_vec *gaps)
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
	vec_push(
		gaps,
		(struct gap){
			.summary =
				list_names("Still running when the recording ended", &names, arena),
			.advice = arena_printf(
				arena,
				"Record a daemon in its foreground mode, or attach to it with 'mprof record -p %d'.",
				lowest_pid),
		});
}

static void add_interpreter(const struct runtime_use *use, struct arena *arena, gap_vec *gaps)
{
	const struct runtime *runtime = runtime_use_interpreter(use);

	if (runtime)
		vec_push(gaps, (struct gap){ .summary = arena_printf(
						     arena, "%s's own functions are not shown",
						     runtime->name),
					     .extent = ", only those of its interpreter",
					     .advice = runtime->for_names });
}

static bool may_have_lost_records(const struct pipeline *pipeline)
{
	vec_foreach(event, &pipeline->header->events)
		if (!losses_are_only_samples(&pipeline->losses, *event))
			return true;
	return pipeline->machines->mappings_lost_until != 0;
}

void gaps_of_pipeline(const struct pipeline *pipeline, struct arena *arena, gap_vec *gaps)
{
	static const struct gap lost_mappings = {
		.summary =
			"Records of mappings were lost, so samples have no names until those had been read again",
		.advice = "Record with a larger -m.",
	};
	static const struct gap later_threads = {
		.summary =
			"Threads and processes that started later were not sampled, because of :S",
		.advice = "Leave that out, use -a, or record with mprof on Linux 6.12 or later.",
	};
	static const struct gap refused_stacks = {
		.summary =
			"Waits have their lengths but no stacks, as their threads could not be traced",
		.advice =
			"Start the program under mprof, use sudo, or run 'sudo sysctl kernel.yama.ptrace_scope=0'.",
	};
	const struct coverage *coverage = &pipeline->coverage;
	const struct perf_event_attr *first = &pipeline->header->events.items[0]->attr;
	bool group_is_not_inherited = first->sample_type & PERF_SAMPLE_READ && !first->inherit;

	add_interpreter(&pipeline->runtime_use, arena, gaps);
	if (pipeline->machines->mappings_lost_until)
		vec_push(gaps, lost_mappings);
	if (coverage->has_refused_stacks)
		vec_push(gaps, refused_stacks);
	if (group_is_not_inherited && coverage->has_later_threads &&
	    !coverage->sampled_later_threads)
		vec_push(gaps, later_threads);
	/* The rest goes by records that are absent, which proves nothing after a loss. */
	if (may_have_lost_records(pipeline))
		return;
	add_dropped(coverage, arena, gaps);
	if (first->inherit)
		add_survivors(&pipeline->machines->tasks, arena, gaps);
}

void gaps_of_reruns(const struct reruns *reruns, struct arena *arena, gap_vec *gaps)
{
	u64 runs;
	const char *program = reruns_busiest(reruns, &runs);
	const char *advice =
		reruns->has_arguments
			? "'mprof report -s cmdline' shows the slowest runs."
			: "To see the slowest runs, record with --args, and report with -s cmdline.";

	if (program)
		vec_push(gaps, (struct gap){ arena_printf(arena, "%s ran %s times", program,
							  text_count(runs).text),
					     .advice = advice });
}

const char *gap_text(const struct gap *gap, struct arena *arena)
{
	return arena_printf(arena, "%s%s.%s%s", gap->summary, gap->extent ?: "",
			    gap->advice ? " " : "", gap->advice ?: "");
}
