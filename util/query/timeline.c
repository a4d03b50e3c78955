#include "util/query/timeline.h"

portion_vec timeline_threads(const struct profile *profile, const struct weights *weights,
			     struct slice slice)
{
	struct histogram threads = { 0 };
	struct weight weight;

	vec_foreach(sample, &profile->timed_samples)
		if (timeline_weigh(profile, weights, slice, sample, &weight))
			histogram_add(&threads, sample->task, sample->task, weight);
	return histogram_rank(&threads);
}

portion_vec timeline_functions(const struct graph *graph, struct slice slice)
{
	const struct profile *profile = graph->profile;
	struct histogram functions = { 0 };
	struct weight weight;

	vec_foreach(sample, &profile->timed_samples) {
		if (!timeline_weigh(profile, &graph->weights, slice, sample, &weight))
			continue;

		u32 frame = graph->calls.items[graph->call_of_stack.items[sample->stack]].frame;
		struct portion *function = histogram_add(
			&functions, profile->frames.items[frame].function, frame, weight);

		function->states.in[stack_state(profile, sample->stack)] += weight.period;
	}
	return histogram_rank(&functions);
}

u32 timeline_busiest(const struct graph *graph, u32 row, struct slice slice)
{
	const struct call *calls = graph->calls.items;
	AUTO_FREE bool *under = xcalloc(graph->calls.len, sizeof(*under));
	AUTO(weights_free) struct weights part = { 0 };
	u32 next = 0;

	for (u32 top = graph->rows.items[row].first_call; top; top = graph->next_in_row.items[top])
		for (next = MAX(next, top); next < calls[top].end; next++)
			under[next] = true;
	vec_extend_to(&part.selected, graph->call_of_stack.len);
	for (size_t i = 1; i < part.selected.len; i++)
		part.selected.items[i] =
			graph->weights.selected.items[i] && under[graph->call_of_stack.items[i]];

	AUTO_VEC portion_vec threads = timeline_threads(graph->profile, &part, slice);

	return threads.len ? threads.items[0].index : 0;
}

/* Shares out a period among the buckets from `start` to `end`, of which it fills `full` each. */
static void spread_over(struct state_times *strip, size_t width, enum thread_state state,
			double start, double end, double full)
{
	for (s64 i = (s64)MAX(start, 0); i < (s64)width && (double)i < end; i++) {
		/* Rounding what came before and after a bucket keeps the sum exact. */
		double before = MAX((double)i - start, 0), after = MIN((double)i + 1, end) - start;

		strip[i].in[state] += (u64)(full * after + 0.5) - (u64)(full * before + 0.5);
	}
}

struct state_times *timeline_strips(const struct graph *graph, const struct metric *metric,
				    struct slice slice, const struct portion *tasks, size_t count,
				    size_t width)
{
	const struct profile *profile = graph->profile;
	AUTO_FREE u32 *strip_of = xcalloc(profile->tasks.len, sizeof(*strip_of));
	struct state_times *strips = xcalloc(count * width + 1, sizeof(*strips));
	double bucket = (double)(slice.until - slice.from) / (double)width, scale = 1 / bucket;
	bool spread = metric_is_time(metric);

	for (size_t i = 0; i < count; i++)
		strip_of[tasks[i].index] = i + 1;
	vec_foreach(timed_sample, &profile->timed_samples) {
		/* It counts in the strip of all threads and in its own, if those were asked for. */
		const u32 owners[] = { strip_of[0], strip_of[timed_sample->task] };

		if (timed_sample->time < slice.from || !(owners[0] || owners[1]) ||
		    !timeline_selects(&graph->weights, timed_sample))
			continue;

		double end = (double)(timed_sample->time - slice.from) * scale;
		double start = end - (spread ? (double)timed_sample->period * scale : 0);

		if (start >= (double)width)
			continue;

		enum thread_state state = stack_state(profile, timed_sample->stack);

		for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
			if (!owners[i])
				continue;

			struct state_times *strip = strips + (owners[i] - 1) * width;

			if (start >= 0 && end < (double)width && (s64)start == (s64)end)
				strip[(s64)end].in[state] += timed_sample->period;
			else
				spread_over(strip, width, state, start, end, bucket);
		}
	}
	return strips;
}
