#include "util/query/chart.h"

#include <math.h>

/*
 * A thread has no samples while the scheduler runs others. A call that is on both sides of such a
 * gap is taken to go on through it. After a longer gap, the thread has more likely slept.
 */
#define LONGEST_GAP (25 * NSEC_PER_MSEC)

enum {
	MOST_STALLS = 20,
	FRAMES_SEARCHED = 500000, /* for stalls, roughly */
	DEPTHS_MEASURED = 200
};

static bool contains(const struct graph *graph, u32 call, u32 callee)
{
	return callee >= call && callee < graph->calls.items[call].end;
}

/* The deepest call that contains both. */
static u32 common_caller(const struct graph *graph, u32 first, u32 second)
{
	while (!contains(graph, first, second))
		first = graph->calls.items[first].parent;
	return first;
}

int chart_depth(const struct graph *graph, u32 call)
{
	int frames = 0;

	for (; graph->calls.items[call].frame; call = graph->calls.items[call].parent)
		frames++;
	return frames;
}

static bool follows_closely(const struct interval *interval)
{
	return interval->from - interval[-1].until <= LONGEST_GAP;
}

static void run_extend(struct call_run *run, const struct interval *interval)
{
	if (!run->samples++)
		run->slice.from = interval->from;
	run->slice.until = interval->until;
	run->sampled += interval->until - interval->from;
}

/* The period of an event that is no clock says nothing of time, but its frequency does. */
static u64 usual_interval(const struct profile *profile, const struct metric *metric)
{
	const struct perf_event_attr *attr = &metric_first_event(profile, metric)->attr;

	return attr->freq && attr->sample_freq ? NSEC_PER_SEC / attr->sample_freq : NSEC_PER_MSEC;
}

/* A clock's period may have begun before a wait, so an interval yields to the one before it. */
static void remove_overlaps(track *intervals)
{
	size_t kept = 0;

	vec_sort_by_key(intervals, until);
	vec_foreach(interval, intervals) {
		if (kept)
			interval->from = MAX(interval->from, intervals->items[kept - 1].until);
		if (interval->from < interval->until)
			intervals->items[kept++] = *interval;
	}
	intervals->len = kept;
}

void chart_start(struct chart *chart, const struct graph *graph, const struct metric *metric,
		 struct slice slice)
{
	chart->graph = graph;
	chart->slice = slice;
	chart->fixed_length = metric_is_time(metric) ? 0 : usual_interval(graph->profile, metric);
	chart->loaded.len = 0;
	vec_extend_to(&chart->loaded, graph->profile->tasks.len);
	vec_extend_to(&chart->tracks, graph->profile->tasks.len);
	vec_foreach(intervals, &chart->tracks)
		intervals->len = 0;
}

/* Each track gets its room first: growing them costs more than counting the samples. */
static void make_room(struct chart *chart, struct slice slice)
{
	const struct profile *profile = chart->graph->profile;
	AUTO_FREE size_t *counts = xcalloc(profile->tasks.len, sizeof(*counts));

	blocks_foreach(block, profile, slice) {
		if (block->task)
			counts[block->task] += block_length(profile, block);
		else
			block_foreach(sample, profile, block)
				counts[sample->task]++;
	}
	for (size_t task = 1; task < chart->loaded.len; task++)
		if (!chart->loaded.items[task] && (!slice.task || task == slice.task))
			vec_reserve(&chart->tracks.items[task], counts[task]);
}

void chart_load(struct chart *chart, u32 task)
{
	const struct graph *graph = chart->graph;
	struct slice slice = chart->slice;
	bool *loaded = chart->loaded.items;
	struct weight weight;

	if (loaded[task] || (task && slice.task && task != slice.task))
		return;
	slice.task = slice.task ?: task;
	make_room(chart, slice);
	slice_foreach(sample, graph->profile, slice) {
		/* A live profile may have gained tasks since the chart was started. */
		if (sample->task >= chart->loaded.len || loaded[sample->task] ||
		    !timeline_weigh(graph->profile, &graph->weights, slice, sample, &weight) ||
		    !weight.samples)
			continue;

		u64 until = MIN(sample->time, slice.until);
		u64 length = chart->fixed_length ?: weight.period;

		vec_push(&chart->tracks.items[sample->task],
			 (struct interval){ until - MIN(length, until), until,
					    graph->call_of_stack.items[sample->stack] });
	}
	for (size_t each = 0; each < chart->loaded.len; each++)
		if ((!task || each == task) && !EXCHANGE(loaded[each], true))
			remove_overlaps(&chart->tracks.items[each]);
}

void chart_free(struct chart *chart)
{
	vec_foreach(intervals, &chart->tracks)
		vec_free(intervals);
	vec_free(&chart->tracks);
	vec_free(&chart->loaded);
}

portion_vec chart_threads(const struct chart *chart)
{
	const struct graph *graph = chart->graph;
	AUTO_VEC portion_vec all = timeline_threads(graph->profile, &graph->weights, chart->slice);
	portion_vec sampled = { 0 };

	vec_foreach(thread, &all)
		if (thread->weight.samples)
			vec_push(&sampled, *thread);
	return sampled;
}

/* The part of an interval that is in a column. */
struct share {
	u64 call, time;
};

typedef VEC(struct share) share_vec;

/*
 * Calls are numbered in preorder, so a call's shares are neighbours once they are sorted. One that
 * has more than half of the time therefore contains the median.
 */
static struct chart_column majority(const struct graph *graph, share_vec *shares)
{
	const struct share *items = shares->items;
	u64 whole = 0, time = 0;
	size_t median = 0;

	vec_sort_by_key(shares, call);
	vec_foreach(share, shares)
		whole += share->time;
	while ((time += items[median].time) <= whole / 2)
		median++;

	size_t low = median, high = median;

	time = 0;
	for (u32 call = items[median].call;; call = graph->calls.items[call].parent) {
		while (low && contains(graph, call, items[low - 1].call))
			time += items[--low].time;
		while (high < shares->len && contains(graph, call, items[high].call))
			time += items[high++].time;
		if (time > whole / 2)
			return (struct chart_column){ call, call != items[median].call };
	}
}

struct chart_column *chart_columns(const struct chart *chart, struct slice slice, size_t width)
{
	const track *intervals = &chart->tracks.items[slice.task];
	const struct interval *items = intervals->items;
	struct chart_column *columns = xcalloc(width, sizeof(*columns));
	AUTO_VEC share_vec shares = { 0 };

	for (size_t x = 0; x < width; x++) {
		u64 from = slice_time_at(slice, x, width);
		u64 until = MAX(slice_time_at(slice, x + 1, width), from + 1);
		size_t first = vec_count_upto(intervals, until, from);

		shares.len = 0;
		for (size_t i = first; i < intervals->len && items[i].from < until; i++)
			vec_push(&shares,
				 (struct share){ items[i].call, MIN(items[i].until, until) -
									MAX(items[i].from, from) });
		if (shares.len)
			columns[x] = majority(chart->graph, &shares);
		else if (first && first < intervals->len && follows_closely(&items[first]))
			columns[x].call = common_caller(chart->graph, items[first - 1].call,
							items[first].call);
	}
	return columns;
}

/* Whether an interval is in the same run of a call as the one before it. */
static bool continues(const struct chart *chart, u32 call, const track *intervals, size_t i)
{
	return i && i < intervals->len && follows_closely(&intervals->items[i]) &&
	       contains(chart->graph, call, intervals->items[i - 1].call) &&
	       contains(chart->graph, call, intervals->items[i].call);
}

struct call_run chart_run_in(const struct chart *chart, u32 call, struct slice slice)
{
	const track *intervals = &chart->tracks.items[slice.task];
	struct call_run run = { slice, call };
	size_t i = vec_count_upto(intervals, until, slice.from);

	while (continues(chart, call, intervals, i))
		i--;
	for (; i < intervals->len; i++) {
		if (intervals->items[i].from >= slice.until &&
		    !continues(chart, call, intervals, i))
			break;
		if (contains(chart->graph, call, intervals->items[i].call))
			run_extend(&run, &intervals->items[i]);
	}
	return run;
}

struct call_run chart_longest_run(struct chart *chart, u32 call)
{
	struct call_run longest = { 0 }, run = { 0 };

	chart_load(chart, 0);
	for (u32 task = 1; task < chart->tracks.len; task++) {
		const track *intervals = &chart->tracks.items[task];

		for (size_t i = 0; i < intervals->len; i++) {
			if (!contains(chart->graph, call, intervals->items[i].call))
				continue;
			if (!continues(chart, call, intervals, i))
				run = (struct call_run){ { .task = task }, call };
			run_extend(&run, &intervals->items[i]);
			if (run.sampled > longest.sampled)
				longest = run;
		}
	}
	return longest;
}

struct stall {
	double surprise;
	struct call_run run;
};

/* Goes along one track at a time, and keeps the runs that surprise most. */
struct stall_search {
	const struct graph *graph;
	u32 task, call;          /* where it has got to */
	struct call_run elapsed; /* all of the track so far */
	call_run_vec open,
		closed;         /* an open run has `sampled` as it was for the track at its start */
	u64 *time_in_call;      /* for this track */
	VEC(struct stall) best; /* the best first */
};

/* Ends the runs of the calls below `caller`. */
static void return_to(struct stall_search *search, u32 caller)
{
	while (search->open.len && search->call != caller) {
		struct call_run run = search->open.items[--search->open.len];

		run.call = search->call;
		run.slice.until = search->elapsed.slice.until;
		run.sampled = search->elapsed.sampled - run.sampled;
		search->time_in_call[run.call] += run.sampled;
		vec_push(&search->closed, run);
		search->call = search->graph->calls.items[run.call].parent;
	}
}

/* Goes on by some intervals, as if they were one, in the deepest call that contains them all. */
static void take_step(struct stall_search *search, const struct interval *items, size_t count)
{
	const struct graph *graph = search->graph;
	u32 call = items->call;

	for (size_t i = 1; i < count; i++)
		call = common_caller(graph, call, items[i].call);
	return_to(search, common_caller(graph, search->call, call));
	for (u32 entered = call; entered != search->call;
	     entered = graph->calls.items[entered].parent)
		vec_push(&search->open,
			 (struct call_run){ { .from = items->from, .task = search->task },
					    .sampled = search->elapsed.sampled });
	search->call = call;
	for (size_t i = 0; i < count; i++)
		run_extend(&search->elapsed, &items[i]);
}

/*
 * If a call has a share p of its caller's time, then n samples in a row fall in it by chance once
 * in p^-n times. The logarithm of that is the run's surprise. A call that is always there has none.
 */
static void keep_best(struct stall_search *search)
{
	vec_foreach(run, &search->closed) {
		u32 caller = search->graph->calls.items[run->call].parent;

		if (!caller)
			continue;

		double odds = (double)search->time_in_call[caller] /
			      (double)search->time_in_call[run->call];
		struct stall stall = { (double)run->sampled * log(odds), *run };

		vec_foreach(other, &search->best)
			if (stall.surprise > other->surprise)
				stall = EXCHANGE(*other, stall);
		if (stall.surprise > 0 && search->best.len < MOST_STALLS)
			vec_push(&search->best, stall);
	}
	vec_foreach(run, &search->closed)
		search->time_in_call[run->call] = 0;
	search->closed.len = 0;
}

/* Each step takes in intervals until they would span more than `stride`. */
static void search_track(struct stall_search *search, const track *intervals, u64 stride)
{
	const struct interval *items = intervals->items;

	for (size_t first = 0, end; first < intervals->len; first = end) {
		end = first + 1;
		while (end < intervals->len && items[end].until - items[first].from <= stride)
			end++;
		if (first && !follows_closely(&items[first]))
			return_to(search, 0);
		take_step(search, &items[first], end - first);
	}
	return_to(search, 0);
	keep_best(search);
}

/* Long enough that many samples, or deep stacks, are searched at once; too short to hide a stall.
 */
static u64 stride_for(const struct chart *chart)
{
	size_t spacing = chart->graph->profile->timed_samples.len / DEPTHS_MEASURED + 1;
	u64 sampled = 0, count = 0, frames = 0;

	vec_foreach(intervals, &chart->tracks) {
		vec_foreach(interval, intervals) {
			sampled += MIN(interval->until - interval->from, LONGEST_GAP);
			if (count++ % spacing == 0)
				frames += spacing * chart_depth(chart->graph, interval->call);
		}
	}
	if (frames <= FRAMES_SEARCHED)
		return 0;

	u64 per_step = frames / FRAMES_SEARCHED + 1;

	/* A step holds only whole intervals, so it needs half of one to spare. */
	return MIN(sampled / count * per_step + sampled / count / 2, LONGEST_GAP / 2);
}

call_run_vec chart_stalls(struct chart *chart)
{
	chart_load(chart, 0);

	AUTO_FREE u64 *time_in_call = xcalloc(chart->graph->calls.len, sizeof(*time_in_call));
	struct stall_search search = { chart->graph, .time_in_call = time_in_call };
	u64 stride = stride_for(chart);
	call_run_vec stalls = { 0 };

	for (search.task = 1; search.task < chart->tracks.len; search.task++)
		search_track(&search, &chart->tracks.items[search.task], stride);
	vec_foreach(stall, &search.best)
		vec_push(&stalls, chart_run_in(chart, stall->run.call, stall->run.slice));
	vec_free(&search.open);
	vec_free(&search.closed);
	vec_free(&search.best);
	return stalls;
}
