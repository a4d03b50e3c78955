#include "util/query/timeline.h"

static int compare_portions(const void *left, const void *right)
{
	const struct portion *a = left, *b = right;

	return COMPARE(b->weight.period, a->weight.period) ?: COMPARE(a->index, b->index);
}

static portion_vec empty_portions(size_t count)
{
	return (portion_vec){ xcalloc(count, sizeof(struct portion)), count, count };
}

/* Takes portions that are indexed by what they are of, and keeps those with samples. */
static portion_vec ranked(portion_vec portions)
{
	size_t kept = 0;

	vec_foreach(portion, &portions)
		if (weight_exists(portion->weight))
			portions.items[kept++] = *portion;
	portions.len = kept;
	vec_sort(&portions, compare_portions);
	return portions;
}

static bool counts(const struct profile *profile, const struct weights *weights, struct slice slice,
		   const struct timed_sample *timed_sample, struct weight *weight)
{
	return (!slice.task || timed_sample->task == slice.task) &&
	       timed_sample->stack < weights->selected.len &&
	       timed_sample_weight(profile, timed_sample, slice.from, slice.until, weight) &&
	       weights->selected.items[timed_sample->stack];
}

portion_vec timeline_threads(const struct profile *profile, const struct weights *weights,
			     struct slice slice)
{
	portion_vec threads = empty_portions(profile->tasks.len);
	struct weight weight;

	vec_foreach(timed_sample, &profile->timed_samples) {
		if (!counts(profile, weights, slice, timed_sample, &weight))
			continue;
		threads.items[timed_sample->task].index = timed_sample->task;
		weight_add(&threads.items[timed_sample->task].weight, weight);
	}
	return ranked(threads);
}

portion_vec timeline_functions(const struct profile *profile, const struct weights *weights,
			       struct slice slice, bool inlines)
{
	portion_vec functions = empty_portions(profile->functions.len);
	struct weight weight;

	vec_foreach(timed_sample, &profile->timed_samples) {
		if (!counts(profile, weights, slice, timed_sample, &weight))
			continue;

		const struct location *leaf =
			&profile->locations
				 .items[profile->stacks.items[timed_sample->stack].location];
		u32 frame = inlines ? leaf->first_frame : location_outer_frame(leaf);
		struct portion *portion = &functions.items[profile->frames.items[frame].function];

		portion->index = frame;
		weight_add(&portion->weight, weight);
	}
	return ranked(functions);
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
		const u32 owners[] = { strip_of[0], strip_of[timed_sample->task] };

		if (timed_sample->time < slice.from ||
		    timed_sample->stack >= weights->selected.len ||
		    !weights->selected.items[timed_sample->stack])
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
