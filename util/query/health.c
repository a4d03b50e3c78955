#include "util/query/health.h"

#include <assert.h>

#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/binary/locate.h"
#include "util/dwarf/debuginfo.h"
#include "util/query/histogram.h"
#include "util/symbols/symbols.h"

enum {
	BINARIES_LISTED = 3
};

static const char *remedy_for_names(const struct profile *profile, struct binary *binary)
{
	if (binary && profile_is_skid(profile, binary))
		return "Those were taken just after the thread had entered the kernel, which was not recorded.";
	if (!binary)
		return "The recording has no mapping for those addresses.";
	if (binary_is_jit(binary) && symbols_are_available(binary))
		return "The runtime gave no name for that code.";
	if (binary_is_jit(binary))
		return search_remedy(binary);
	if (binary->key.machine != HOST_PID)
		return "Name the guest's symbols with --guestmount, --guestkallsyms or --guestvmlinux.";
	if (binary_in_kernel(binary))
		return "Name the kernel's symbols with --kallsyms or -k VMLINUX.";
	if (!binary_is_file(binary))
		return "The kernel supplies that code, without symbols.";

	const struct runtime *runtime = runtime_of_binary(binary);

	if (runtime == &go_runtime)
		return "Its Go code is named, but its C code has no symbols: link it without -ldflags=-s.";
	if (runtime && runtime->is_interpreter)
		return "Those are in the interpreter's own C functions.";
	if (binary->recorded || locate(binary, NEED_CODE))
		return search_advice_for_stripped(binary);
	return "The file is missing or has changed: see 'mprof buildid-list --check'.";
}

static const char *remedy_for_stacks(const struct profile *profile, const struct metric *metric,
				     struct binary *binary)
{
	const struct event *event = metric_first_event(profile, metric);

	if (!event_has_stack_dumps(event) && !event_was_unwound(event))
		return "The kernel stops following frame pointers at its limit; plain 'mprof record' does not.";
	if (binary && binary_is_file(binary) && !binary->recorded && !locate(binary, NEED_CODE))
		return "Unwinding needs that file: see 'mprof buildid-list --check'.";
	if (event_has_stack_dumps(event) && event->attr.sample_stack_user < UINT16_MAX / 2)
		return "The stack copy is small; plain 'mprof record' takes up to 64 KB.";
	if (binary && starts_with(binary->name, "libgcc_s."))
		return "A stack cannot be followed in the last step of throwing an exception.";

	const struct runtime *runtime = binary ? runtime_of_binary(binary) : NULL;

	if (!runtime)
		runtime = runtime_use_main(&profile->pipeline->runtime_use);
	if (runtime && runtime->for_stacks)
		return runtime->for_stacks;
	return "The copy of the stack ran out, or the code has no unwind tables; in C and C++, -fno-omit-frame-pointer helps with both. With sudo, mprof copies up to 2 MiB.";
}

static void check_losses(struct health *health, const struct metric *metric)
{
	struct arena *strings = &health->strings;
	u64 taken = metric->lost + metric->samples + metric->filtered_out;

	if (metric->lost) {
		const char *summary = arena_printf(
			strings, "%s%s samples were lost (%.1f%%)%s",
			metric->lost_other_records ? "Up to " : "", text_count(metric->lost).text,
			percent(metric->lost, taken),
			metric->lost_other_records ? "; the count includes other records" : "");

		vec_push(&health->gaps,
			 (struct gap){ summary,
				       .advice = "Record with a larger -m or a lower -F." });
	}
	if (metric->throttles) {
		const char *summary =
			arena_printf(strings, "The kernel throttled sampling %s times",
				     text_count(metric->throttles).text);

		vec_push(&health->gaps,
			 (struct gap){ summary, .advice = "Record with a lower -F." });
	}
}

/* Adds a gap whose summary is a percentage, and what that is a share of. */
static struct gap *add_share(struct health *health, double share, const char *of_what)
{
	vec_push(&health->gaps,
		 (struct gap){ arena_printf(&health->strings, "%.1f%% of %s", share, of_what) });
	return &vec_last(&health->gaps);
}

static void check_unsampled_time(struct health *health, const struct profile *profile,
				 const struct metric *metric, const struct weights *weights)
{
	const struct filter *filter = profile->options.filter;
	double in_all = coverage_unsampled_percent(&profile->pipeline->coverage);
	AUTO_VEC struct buffer causes = { 0 };

	if (weights->unsampled) {
		struct gap *gap =
			add_share(health, percent(weights->unsampled, weights->total.period),
				  "the time has no sample, and is shown as [unsampled]");

		gaps_explain_unsampled(profile->pipeline, profile->header->events.items[0],
				       metric->lost || metric->throttles, &causes);
		gap->advice = arena_intern(&health->strings, buffer_text(&causes));
	}
	if (filter && filter->cpus.len && metric_has(metric, 0) &&
	    in_all >= LEAST_UNSAMPLED_PERCENT)
		add_share(health, in_all,
			  "the recording's time has no sample and so no CPU, and -C leaves it out");
}

static void check_unsampled_count(struct health *health, const struct coverage *coverage,
				  const struct metric *metric)
{
	u64 counted = 0, sampled = 0;

	for (size_t i = 0; i < metric->event_count; i++) {
		if (metric->events[i] >= coverage->events.len)
			continue;
		counted += coverage->events.items[metric->events[i]].counted;
		sampled += coverage->events.items[metric->events[i]].sampled;
	}

	double missing = percent(counted - MIN(sampled, counted), counted);

	if (missing >= LEAST_UNSAMPLED_PERCENT) {
		struct gap *gap = add_share(
			health, missing,
			"the count went unsampled, as a short thread's does, and is in no row");

		gap->advice = "Sample more often, or make cpu-clock the first event.";
	}
}

static void add_share_of_waits(struct health *health, double share, const char *of_what,
			       const char *advice)
{
	if (share >= 1)
		add_share(health, share, of_what)->advice = advice;
}

static void check_waits(struct health *health, const struct profile *profile,
			const struct metric *metric)
{
	const struct coverage *coverage = &profile->pipeline->coverage;
	struct event_coverage sum = { 0 };
	bool sees_kernel = true;

	for (size_t i = 0; i < metric->event_count; i++) {
		if (metric->events[i] >= coverage->events.len)
			continue;

		const struct event_coverage *event = &coverage->events.items[metric->events[i]];

		sum.sampled += event->sampled + (metric->events[i] ? 0 : coverage->unsampled.time);
		sees_kernel &=
			!profile->header->events.items[metric->events[i]]->attr.exclude_kernel;
		sum.estimated += event->estimated;
		sum.near_cpu_samples += event->near_cpu_samples;
		sum.without_stack += event->without_stack;
	}
	add_share_of_waits(
		health, percent(sum.near_cpu_samples, sum.sampled),
		"the time has an estimated stack: waits for a CPU, put at the nearest CPU sample",
		sees_kernel ? NULL : "With sudo, a thread is sampled where it is preempted.");
	add_share_of_waits(
		health, percent(sum.estimated, sum.sampled),
		"the time is in short waits that were sampled, so their stacks and counts are estimates",
		NULL);
	add_share_of_waits(
		health, percent(sum.without_stack, sum.sampled),
		"the time is in waits that ended before their stacks could be read, shown as [unknown]",
		sees_kernel ? NULL : "With sudo, the kernel samples even the shortest.");
}

/* In a histogram of binaries, each portion's index is a frame in that binary. */
static void add_to_binary(struct histogram *binaries, const struct profile *profile, u32 frame,
			  struct weight weight)
{
	histogram_add(binaries, (uintptr_t)profile_function(profile, frame)->dso, frame, weight);
}

static int compare_binaries(const void *left, const void *right, void *profile)
{
	const struct portion *a = left, *b = right;

	return compare_weights(a->weight, b->weight)
		       ?: strcmp(profile_function(profile, a->index)->dso,
				 profile_function(profile, b->index)->dso);
}

/* Adds a gap that names the binaries which have most of it, and returns the first of those. */
static struct binary *add_gap_in_binaries(struct health *health, const struct profile *profile,
					  portion_vec *binaries, u64 total, const char *of_what)
{
	double share = MAX(percent(portions_sum(binaries).period, total), 0.1);
	AUTO_VEC struct buffer list = { 0 };

	assert(binaries->len);
	vec_sort_with(binaries, compare_binaries, (void *)profile);
	for (size_t i = 0; i < MIN(binaries->len, BINARIES_LISTED); i++) {
		const struct portion *binary = &binaries->items[i];

		buffer_printf(&list, ", %s%s", i ? "" : "in ",
			      profile_function(profile, binary->index)->dso);
		if (binaries->len > 1)
			buffer_printf(&list, " (%.1f%%)", percent(binary->weight.period, total));
	}
	if (binaries->len > BINARIES_LISTED)
		buffer_add_text(&list, " and others");
	add_share(health, share, of_what)->extent =
		arena_intern(&health->strings, buffer_text(&list));
	return profile_function(profile, binaries->items[0].index)->binary;
}

static bool is_wait_without_stack(const struct profile *profile, u32 index)
{
	const struct stack *stack = &profile->stacks.items[index];
	const struct origin *origin = stack_origin(profile, index);

	return origin->waits && stack->parent == origin->root &&
	       stack->location == LOCATION_UNKNOWN;
}

static void check_stacks(struct health *health, const struct profile *profile,
			 const struct metric *metric, const struct weights *weights)
{
	AUTO(histogram_free) struct histogram unnamed = { 0 }, truncated = { 0 };
	/* For each truncated stack, the frame at which unwinding stopped. */
	AUTO_FREE u32 *outermost = xcalloc(profile->stacks.len, sizeof(*outermost));
	u64 total = weights->total.period;

	for (size_t i = 1; i < weights->selected.len; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		struct weight weight = stack_weight(profile, weights, i);

		if (stack->marks & MARK_TRUNCATED && stack->location != LOCATION_TRUNCATED)
			outermost[i] =
				outermost[stack->parent] ?: stack_location(profile, i)->first_frame;
		if (!weight.samples)
			continue;

		u32 leaf_stack = stack->location == LOCATION_RUNNABLE ? stack->parent : i;
		u32 leaf = stack_location(profile, leaf_stack)->first_frame;

		if (!profile_function(profile, leaf)->named &&
		    !is_wait_without_stack(profile, leaf_stack))
			add_to_binary(&unnamed, profile, leaf, weight);
		if (outermost[i])
			add_to_binary(&truncated, profile, outermost[i], weight);
	}
	if (portions_sum(&unnamed.portions).period) {
		struct binary *worst = add_gap_in_binaries(health, profile, &unnamed.portions,
							   total, "samples are unnamed");

		vec_last(&health->gaps).advice = remedy_for_names(profile, worst);
	}
	if (portions_sum(&truncated.portions).period) {
		struct binary *worst = add_gap_in_binaries(health, profile, &truncated.portions,
							   total, "stacks are truncated");

		vec_last(&health->gaps).advice = remedy_for_stacks(profile, metric, worst);
	}
}

static void check_debug_data(struct health *health, const struct binaries *binaries)
{
	vec_foreach(binary, &binaries->all) {
		const char *trouble = debuginfo_trouble(*binary);

		if (trouble)
			vec_push(&health->gaps,
				 (struct gap){ arena_printf(
					 &health->strings, "Inlined frames are missing from %s: %s",
					 (*binary)->name, trouble) });
	}
}

struct health health_of(const struct profile *profile, const struct metric *metric,
			const struct weights *weights)
{
	struct health health = { 0 };

	check_losses(&health, metric);
	gaps_of_pipeline(profile->pipeline, &health.strings, &health.gaps);
	if (!profile->options.by_cmdline && !profile->options.live)
		gaps_of_reruns(&profile->pipeline->reruns, &health.strings, &health.gaps);
	check_unsampled_time(&health, profile, metric, weights);
	check_unsampled_count(&health, &profile->pipeline->coverage, metric);
	check_waits(&health, profile, metric);
	check_stacks(&health, profile, metric, weights);
	check_debug_data(&health, profile->pipeline->machines->binaries);
	return health;
}

void health_free(struct health *health)
{
	vec_free(&health->gaps);
	arena_free(&health->strings);
}

void health_describe(const struct profile *profile, const struct metric *metric,
		     const struct weights *weights, struct buffer *out)
{
	AUTO(health_free) struct health health = health_of(profile, metric, weights);

	vec_foreach(gap, &health.gaps)
		buffer_printf(out, "%s\n", gap_text(gap, &health.strings));
}
