#include "util/query/timeline.h"

struct weight timeline_weigh_block(const struct profile *profile, const struct weights *weights,
				   const struct block *block)
{
	struct block_weight *kept = &weights->of_blocks.items[block - profile->blocks.items];
	const bool *selected = weights->selected.items;

	if (weights->is_by_origin)
		return selected[block->stack] ? block->weight : (struct weight){ 0 };
	if (kept->is_known)
		return kept->weight;

	struct weight sum = { 0 };

	block_foreach(sample, profile, block) {
		sum.period += selected[sample->stack] * sample->period;
		sum.samples += selected[sample->stack];
	}
	if (!block->weight.samples)
		sum.samples = 0; /* it is unsampled time */
	*kept = (struct block_weight){ true, sum };
	return sum;
}

portion_vec timeline_threads(const struct profile *profile, const struct weights *weights,
			     struct slice slice)
{
	struct histogram threads = { 0 };
	struct weight weight;

	blocks_foreach(block, profile, slice) {
		if (block_is_within(block, slice)) {
			histogram_add(&threads, block->task, block->task,
				      timeline_weigh_block(profile, weights, block));
			continue;
		}
		block_foreach(sample, profile, block)
			if (timeline_weigh(profile, weights, slice, sample, &weight))
				histogram_add(&threads, sample->task, sample->task, weight);
	}
	return histogram_rank(&threads);
}

portion_vec timeline_functions(const struct graph *graph, struct slice slice)
{
	const struct profile *profile = graph->profile;
	struct histogram functions = { 0 };
	struct weight weight;

	slice_foreach(sample, profile, slice) {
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
	vec_extend_to(&part.of_blocks, graph->profile->blocks.len);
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

/* The strips while they are being filled. */
struct strips {
	const struct graph *graph;
	struct slice slice;
	size_t width;
	double bucket, scale; /* nanoseconds in a bucket, and the inverse */
	bool spread;
	struct state_times **of_task; /* NULL for those that were not asked for */
};

/* Adds a period that lies between two places, in buckets, to its task's strip and to that of all.
 */
static void add_period(const struct strips *strips, struct timed_sample sample, double start,
		       double end)
{
	struct state_times *const owners[] = { strips->of_task[0], strips->of_task[sample.task] };
	enum thread_state state = stack_state(strips->graph->profile, sample.stack);

	for (size_t i = 0; i < ARRAY_SIZE(owners); i++) {
		if (!owners[i])
			continue;
		if (start >= 0 && end < (double)strips->width && (s64)start == (s64)end)
			owners[i][(s64)end].in[state] += sample.period;
		else
			spread_over(owners[i], strips->width, state, start, end, strips->bucket);
	}
}

static double place_of(const struct strips *strips, u64 time)
{
	return (double)(time - strips->slice.from) * strips->scale;
}

static void add_block(const struct strips *strips, const struct block *block)
{
	const struct profile *profile = strips->graph->profile;
	const struct weights *weights = &strips->graph->weights;

	if (block_is_within(block, strips->slice)) {
		double start = place_of(strips, block->from), end = place_of(strips, block->to);

		if ((s64)start == (s64)end) {
			u64 period = timeline_weigh_block(profile, weights, block).period;

			add_period(strips,
				   (struct timed_sample){ block->to, period, block->stack,
							  block->task },
				   start, end);
			return;
		}
	}
	block_foreach(sample, profile, block) {
		if (sample->time < strips->slice.from ||
		    !(strips->of_task[0] || strips->of_task[sample->task]) ||
		    !timeline_selects(weights, sample))
			continue;

		double end = place_of(strips, sample->time);
		double start = end - (strips->spread ? (double)sample->period * strips->scale : 0);

		/* Any stack of a block tells its state, and this one is in the cache. */
		u32 stack = block->stack ?: sample->stack;

		if (start < (double)strips->width)
			add_period(strips,
				   (struct timed_sample){ 0, sample->period, stack, sample->task },
				   start, end);
	}
}

struct state_times *timeline_strips(const struct graph *graph, const struct metric *metric,
				    struct slice slice, const struct portion *tasks, size_t count,
				    size_t width)
{
	AUTO_FREE struct state_times **of_task =
		xcalloc(graph->profile->tasks.len, sizeof(*of_task));
	struct state_times *cells = xcalloc(count * width + 1, sizeof(*cells));
	double bucket = (double)(slice.until - slice.from) / (double)width;
	struct strips strips = { graph,  slice, width, bucket, 1 / bucket, metric_is_time(metric),
				 of_task };

	for (size_t i = 0; i < count; i++)
		of_task[tasks[i].index] = cells + i * width;
	slice.task = count == 1 ? tasks[0].index : 0;
	blocks_foreach(block, graph->profile, slice)
		add_block(&strips, block);
	return cells;
}
