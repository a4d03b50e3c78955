#include "util/query/timeline.h"

static bool is_selected(const struct weights *weights, const struct timed_sample *sample)
{
	/* A live profile may have gained stacks since it was weighed. */
	return sample->stack < weights->selected.len && weights->selected.items[sample->stack];
}

/* What a sample weighs in the slice; false if it does not count there. */
static bool weigh_in_slice(const struct profile *profile, const struct weights *weights,
			   struct slice slice, const struct timed_sample *sample,
			   struct weight *weight)
{
	return (!slice.task || sample->task == slice.task) &&
	       timed_sample_weight(profile, sample, slice.from, slice.until, weight) &&
	       is_selected(weights, sample);
}

portion_vec timeline_threads(const struct profile *profile, const struct weights *weights,
			     struct slice slice)
{
	struct histogram threads = { 0 };
	struct weight weight;

	vec_foreach(sample, &profile->timed_samples)
		if (weigh_in_slice(profile, weights, slice, sample, &weight))
			histogram_add(&threads, sample->task, sample->task, weight);
	return histogram_rank(&threads);
}

portion_vec timeline_functions(const struct profile *profile, const struct weights *weights,
			       struct slice slice, bool inlines)
{
	struct histogram functions = { 0 };
	struct weight weight;

	vec_foreach(sample, &profile->timed_samples) {
		if (!weigh_in_slice(profile, weights, slice, sample, &weight))
			continue;

		const struct location *leaf = stack_location(profile, sample->stack);
		u32 frame = inlines ? leaf->first_frame : location_outer_frame(leaf);
		u32 function = profile->frames.items[frame].function;

		/* The latest frame is the example. */
		histogram_add(&functions, function, frame, weight)->index = frame;
	}
	return histogram_rank(&functions);
}

u32 timeline_busiest(const struct graph *graph, u32 row, struct slice slice)
{
	const struct call *calls = graph->calls.items;
	AUTO_FREE bool *under = xcalloc(graph->calls.len, sizeof(*under));
	AUTO(weights_free) struct weights part = { 0 };
	u32 next = 0;

	for (u32 top = graph->rows.items[row].first_call; top; top = calls[top].next_in_row)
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
static void spread_over(double *strip, size_t width, double start, double end, double full)
{
	for (s64 i = (s64)MAX(start, 0); i < (s64)width && (double)i < end; i++)
		strip[i] += full * (MIN(end, (double)i + 1) - MAX(start, (double)i));
}

double *timeline_strips(const struct profile *profile, const struct weights *weights,
			struct slice slice, bool spread, const struct portion *tasks, size_t count,
			size_t width)
{
	AUTO_FREE u32 *strip_of = xcalloc(profile->tasks.len, sizeof(*strip_of));
	double *strips = xcalloc(count * width + 1, sizeof(*strips));
	double bucket = (double)(slice.until - slice.from) / (double)width, scale = 1 / bucket;

	for (size_t i = 0; i < count; i++)
		strip_of[tasks[i].index] = i + 1;
	vec_foreach(timed_sample, &profile->timed_samples) {
		/* It counts in the strip of all threads and in its own, if those were asked for. */
		const u32 owners[] = { strip_of[0], strip_of[timed_sample->task] };

		if (timed_sample->time < slice.from || !is_selected(weights, timed_sample))
			continue;

		double end = (double)(timed_sample->time - slice.from) * scale;
		double start = end - (spread ? (double)timed_sample->period * scale : 0);

		if (start >= (double)width)
			continue;

		for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
			if (!owners[i])
				continue;

			double *strip = strips + (owners[i] - 1) * width;

			if (start >= 0 && end < (double)width && (s64)start == (s64)end)
				strip[(s64)end] += (double)timed_sample->period;
			else
				spread_over(strip, width, start, end, bucket);
		}
	}
	return strips;
}
