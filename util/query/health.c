#include "util/query/health.h"

#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/binary/locate.h"
#include "util/dwarf/debuginfo.h"
#include "util/pipeline/gaps.h"

enum {
	BINARIES_LISTED = 3
};

struct share {
	const struct function *example;
	u64 period;
};

struct tally {
	VEC(struct share) shares;
	struct map by_dso;
	u64 period;
};

static void tally_free(struct tally *tally)
{
	vec_free(&tally->shares);
	map_free(&tally->by_dso);
}

static void tally_add(struct tally *tally, const struct function *function, u64 period)
{
	struct map_entry *entry = map_entry(&tally->by_dso, (uintptr_t)function->dso);

	if (!entry->value) {
		vec_push(&tally->shares, (struct share){ function });
		entry->value = tally->shares.len;
	}
	tally->shares.items[entry->value - 1].period += period;
	tally->period += period;
}

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return COMPARE(b->period, a->period) ?: strcmp(a->example->dso, b->example->dso);
}

/* Gives the binary with the largest share. */
static struct binary *add_shares(struct tally *tally, u64 total, const char *what,
				 struct buffer *out)
{
	vec_sort(&tally->shares, compare_shares);
	buffer_printf(out, "%.1f%% %s", MAX(percent(tally->period, total), 0.1), what);
	for (size_t i = 0; i < MIN(tally->shares.len, BINARIES_LISTED); i++) {
		buffer_printf(out, "%s %s", i ? "," : "", tally->shares.items[i].example->dso);
		if (tally->shares.len > 1)
			buffer_printf(out, " (%.1f%%)",
				      percent(tally->shares.items[i].period, total));
	}
	buffer_add_text(out, tally->shares.len > BINARIES_LISTED ? " and others. " : ". ");
	return tally->shares.items[0].example->binary;
}

static const char *remedy_for_names(const struct profile *profile, struct binary *binary)
{
	if (binary && profile_is_skid(profile, binary))
		return "Those were taken just after the thread had entered the kernel, which was not recorded.";
	if (!binary)
		return "The recording has no mapping for those addresses.";
	if (binary_is_jit(binary))
		return "Have the runtime write a perf map or a jitdump: see mprof-record(1).";
	if (binary->key.machine != HOST_PID)
		return "Name the guest's symbols with --guestmount, --guestkallsyms or --guestvmlinux.";
	if (binary_in_kernel(binary))
		return "Name the kernel's symbols with --kallsyms or -k VMLINUX.";
	if (!binary_is_file(binary))
		return "The kernel supplies that code, without symbols.";
	if (locate(binary, NEED_CODE))
		return search_advice_for_stripped(binary);
	return "The file is missing or has changed: see 'mprof buildid-list --check'.";
}

static const char *remedy_for_stacks(const struct profile *profile, const struct metric *metric,
				     struct binary *binary)
{
	const struct event *event = profile->header->events.items[metric->events[0]];

	if (!event_has_stack_dumps(event) && !event_was_unwound(event))
		return "The kernel stops following frame pointers at its limit; plain 'mprof record' does not.";
	if (binary && binary_is_file(binary) && !locate(binary, NEED_CODE))
		return "Unwinding needs that file: see 'mprof buildid-list --check'.";
	if (event_has_stack_dumps(event) && event->attr.sample_stack_user < UINT16_MAX / 2)
		return "The stack copy is small; plain 'mprof record' takes up to 64 KB.";
	return "The copy of the stack ran out, or the code has no unwind tables; -fno-omit-frame-pointer helps with both.";
}

static void describe_debug_data(const struct profile *profile, struct buffer *out)
{
	vec_foreach(binary, &profile->pipeline->machines->binaries->all)
		if (debuginfo_trouble(*binary))
			buffer_printf(out, "Inlined frames are missing from %s: %s.\n",
				      (*binary)->name, debuginfo_trouble(*binary));
}

static void describe_unsampled(const struct profile *profile, const struct metric *metric,
			       const struct weights *weights, struct buffer *out)
{
	const struct coverage *coverage = &profile->pipeline->coverage;
	const struct filter *filter = profile->options.filter;
	u64 counted = 0, sampled = 0;

	if (weights->unsampled) {
		buffer_printf(out,
			      "%.1f%% of the time has no sample, and is shown as [unsampled]. ",
			      percent(weights->unsampled, weights->total.period));
		gaps_explain_unsampled(profile->pipeline, profile->header->events.items[0],
				       metric->lost || metric->throttles, out);
		buffer_add_text(out, "\n");
	}
	if (filter && filter->cpus.len && metric_has(metric, 0) &&
	    coverage_unsampled_percent(coverage) >= LEAST_UNSAMPLED_PERCENT)
		buffer_printf(
			out,
			"%.1f%% of the recording's time has no sample and so no CPU, and -C leaves it out.\n",
			coverage_unsampled_percent(coverage));
	for (size_t i = 0; i < metric->event_count; i++) {
		if (metric->events[i] >= coverage->events.len)
			continue;
		counted += coverage->events.items[metric->events[i]].counted;
		sampled += coverage->events.items[metric->events[i]].sampled;
	}

	double missing = percent(counted - MIN(sampled, counted), counted);

	if (missing >= LEAST_UNSAMPLED_PERCENT)
		buffer_printf(
			out,
			"%.1f%% of the count went unsampled, as a short thread's does, and is in no row. Sample more often, or make cpu-clock the first event.\n",
			missing);
}

static void describe_losses(const struct metric *metric, struct buffer *out)
{
	if (metric->lost)
		buffer_printf(
			out,
			"%s%s samples were lost (%.1f%%)%s. Record with a larger -m or a lower -F.\n",
			metric->lost_other_records ? "Up to " : "", text_count(metric->lost).text,
			percent(metric->lost,
				metric->lost + metric->samples + metric->filtered_out),
			metric->lost_other_records ? "; the count includes other records" : "");
	if (metric->throttles)
		buffer_printf(out,
			      "The kernel throttled sampling %s times. Record with a lower -F.\n",
			      text_count(metric->throttles).text);
}

/* Shares are by weight, as in the table. */
static void describe_gaps_in_stacks(const struct profile *profile, const struct metric *metric,
				    const struct weights *weights, struct buffer *out)
{
	AUTO(tally_free) struct tally unnamed = { 0 }, truncated = { 0 };
	AUTO_FREE u32 *outermost = xcalloc(profile->stacks.len, sizeof(*outermost));

	for (size_t i = 1; i < weights->selected.len; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		struct weight weight = stack_weight(profile, weights, i);

		if (stack->marks & MARK_TRUNCATED && stack->location != LOCATION_TRUNCATED)
			outermost[i] = outermost[stack->parent] ?: stack->location;
		if (!weight.samples)
			continue;

		const struct function *leaf = profile_function(
			profile, profile->locations.items[stack->location].first_frame);

		if (!leaf->named)
			tally_add(&unnamed, leaf, weight.period);
		if (outermost[i])
			tally_add(&truncated,
				  profile_function(
					  profile,
					  profile->locations.items[outermost[i]].first_frame),
				  weight.period);
	}
	if (unnamed.period)
		buffer_printf(
			out, "%s\n",
			remedy_for_names(profile, add_shares(&unnamed, weights->total.period,
							     "of samples are unnamed, in", out)));
	if (truncated.period)
		buffer_printf(out, "%s\n",
			      remedy_for_stacks(profile, metric,
						add_shares(&truncated, weights->total.period,
							   "of stacks are truncated, in", out)));
}

void health_describe(const struct profile *profile, const struct metric *metric,
		     const struct weights *weights, struct buffer *out)
{
	describe_losses(metric, out);
	gaps_describe_missed(profile->pipeline, out);
	describe_unsampled(profile, metric, weights, out);
	describe_gaps_in_stacks(profile, metric, weights, out);
	describe_debug_data(profile, out);
}
