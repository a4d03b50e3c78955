#include "util/query/diff.h"

#include <math.h>

#include "util/base/parallel.h"
#include "util/profile/pools.h"
#include "util/profile/unsampled.h"
#include "util/query/diff_match.h"
#include "util/query/diff_order.h"
#include "util/query/graph_queries.h"
#include "util/query/noise.h"
#include "util/query/timeline.h"

#define FALSE_ALARM_RATE 0.01 /* for a whole table */
#define WORTH_COLOURING 0.01  /* for one frame */

struct loading {
	struct diff *diff;
	const char *const *paths;
	struct profile_options options;
	struct error *errors[SIDES];
};

static void load_side(void *context, size_t side)
{
	struct loading *loading = context;
	const char *path = loading->paths[side];
	struct error *err = profile_load(path, &loading->options, &loading->diff->profiles[side]);

	/* A filter that does not fit a recording does not say which. */
	loading->errors[side] = err && err->usage ? error_wrap(err, "%s", path) : err;
}

struct error *diff_load(const char *const paths[SIDES], const struct profile_options *options,
			const struct sort_keys *keys, struct diff **out)
{
	AUTO(diff_drop) struct diff *diff = xcalloc(1, sizeof(*diff));
	struct loading loading = { diff, paths, *options };

	if (!strcmp(paths[BEFORE], "-") && !strcmp(paths[AFTER], "-"))
		return error_usage("only one of the recordings can come from stdin");
	loading.options.keep_timed_samples = loading.options.is_compared = true;
	sort_keys_request(keys, &loading.options);
	parallel_for(SIDES, load_side, &loading);
	TRY(error_first(loading.errors[BEFORE], loading.errors[AFTER]));
	unsampled_agree(diff->profiles[BEFORE], diff->profiles[AFTER]);
	TRY(diff_match_metrics(diff, paths));
	folding_warn_of_unknown_binaries(diff->profiles[BEFORE], diff->profiles[AFTER]);
	for (enum side side = BEFORE; side < SIDES; side++) {
		diff_match_names(diff->profiles[side], diff->profiles[!side]);
		pools_name(diff->profiles[side], diff->profiles[!side]);
	}
	diff_match_files(diff->profiles[BEFORE], diff->profiles[AFTER]);
	diff_group(diff, keys, &options->folding);
	diff_weigh(diff, &(struct selection){ 0 });
	if (!weight_exists(diff->graphs[BEFORE]->weights.total) &&
	    !weight_exists(diff->graphs[AFTER]->weights.total))
		return error_new("the filters leave no samples to compare");
	*out = TAKE(diff);
	return NULL;
}

void diff_free(struct diff *diff)
{
	for (enum side side = BEFORE; side < SIDES; side++) {
		graph_drop(&diff->graphs[side]);
		profile_drop(&diff->profiles[side]);
	}
	vec_free(&diff->old_rows);
	vec_free(&diff->old_calls);
	vec_free(&diff->changes);
	free(diff);
}

static void match_rows(struct diff *diff)
{
	const struct graph *old = diff->graphs[BEFORE], *new = diff->graphs[AFTER];
	AUTO(map_free) struct map rows = { 0 };

	for (size_t i = 1; i < old->rows.len; i++)
		map_entry(&rows, row_identity(old, i))->value = i;
	vec_extend_to(&diff->old_rows, new->rows.len);
	for (size_t i = 1; i < new->rows.len; i++)
		diff->old_rows.items[i] = map_get(&rows, row_identity(new, i));
}

/* Calls with one label have one identity, so `known` saves making the text of most. */
static u64 cached_identity(const struct graph *graph, u32 call, struct map *known)
{
	struct map_entry *entry = map_entry(known, call_label(graph, call));

	if (!entry->value)
		entry->value = call_identity(graph, call);
	return entry->value;
}

/* Goes down both trees together, and so never enters a part that only one of them has. */
static void match_calls(struct diff *diff)
{
	const struct graph *old = diff->graphs[BEFORE], *new = diff->graphs[AFTER];
	const struct call *olds = old->calls.items, *news = new->calls.items;
	AUTO(map_free) struct map old_identities = { 0 }, new_identities = { 0 };
	AUTO(map_free) struct map last_seen = { 0 }; /* an old call, by identity */

	vec_extend_to(&diff->old_calls, new->calls.len);
	for (u32 parent = 0; parent < new->calls.len;) {
		u32 twin = diff->old_calls.items[parent];

		if (parent && !twin) {
			parent = news[parent].end;
			continue;
		}
		for (u32 i = twin + 1; i < olds[twin].end; i = olds[i].end)
			map_entry(&last_seen, cached_identity(old, i, &old_identities))->value = i;
		for (u32 i = parent + 1; i < news[parent].end; i = news[i].end) {
			u32 found = map_get(&last_seen, cached_identity(new, i, &new_identities));

			diff->old_calls.items[i] = olds[found].parent == twin ? found : 0;
		}
		parent++;
	}
}

/* The profile's own form of a function. Its binary may have another name in this recording. */
static struct function counterpart(struct profile *profile, const struct function *wanted)
{
	const char *dso = arena_intern(&profile->strings, wanted->dso);
	struct function found = { arena_intern(&profile->strings, wanted->name) };

	vec_foreach(function, &profile->functions)
		if (function->name == found.name && found.dso != dso)
			found.dso = function->dso;
	return found;
}

static const char *binary_in(struct diff *diff, enum side side, const char *dso)
{
	return diff_match_binary(diff->profiles[side], diff->profiles[!side], dso);
}

/* `name` is the name or the path of a binary in either recording. */
static const char *binary_to_fold(struct diff *diff, enum side side, const char *name)
{
	const char *in_other = folding_find_binary(diff->profiles[!side], name);

	if (!in_other || folding_find_binary(diff->profiles[side], name))
		return name;
	return binary_in(diff, side, in_other);
}

struct grouping {
	struct diff *diff;
	const struct sort_keys *keys;
	const struct folding *folding;
};

static void group_side(void *context, size_t side)
{
	const struct grouping *grouping = context;
	struct diff *diff = grouping->diff;
	struct folding own = *grouping->folding;
	struct function focus = { 0 };

	own.binaries = (name_vec){ 0 };
	vec_foreach(binary, &grouping->folding->binaries)
		vec_push(&own.binaries, binary_to_fold(diff, side, *binary));
	if (own.focus) {
		focus = counterpart(diff->profiles[side], own.focus);
		own.focus = &focus;
	}
	graph_drop(&diff->graphs[side]);
	diff->graphs[side] = graph_new(diff->profiles[side], grouping->keys, &own);
	vec_free(&own.binaries);
}

void diff_group(struct diff *diff, const struct sort_keys *keys, const struct folding *folding)
{
	parallel_for(SIDES, group_side, &(struct grouping){ diff, keys, folding });
	diff->old_rows.len = diff->old_calls.len = 0;
	match_rows(diff);
	match_calls(diff);
}

struct weight diff_old_total(const struct diff *diff, u32 new_call)
{
	u32 call = diff->old_calls.items[new_call];

	return call || !new_call ? call_total(diff->graphs[BEFORE], call) : (struct weight){ 0 };
}

/*
 * The sum of the squared periods of each row's samples, which estimates the variance of their sum.
 * Where periods vary, a few large ones make a sum far less sure than its count says.
 */
static double *sum_squares(struct diff *diff, enum side side, struct slice slice)
{
	const struct graph *graph = diff->graphs[side];
	const struct call *calls = graph->calls.items;
	double *of_rows = xcalloc(graph->rows.len, sizeof(*of_rows));
	AUTO_FREE double *of_calls =
		diff->of_totals ? xcalloc(graph->calls.len, sizeof(*of_calls)) : NULL;
	u64 usual_period = event_usual_period(graph->profile->header->events.items[0]);
	struct weight weight;

	vec_foreach(sample, &graph->profile->timed_samples) {
		if (!timeline_weigh(graph->profile, &graph->weights, slice, sample, &weight))
			continue;

		/* Unsampled time is as unsure as the samples that it stands for would be. */
		u64 period = weight.samples ? weight.period : usual_period;
		double square = (double)weight.period * (double)period;
		u32 call = graph->call_of_stack.items[sample->stack];

		diff->whole.squares[side] += square;
		if (of_calls)
			of_calls[call] += square;
		else
			of_rows[calls[call].row] += square;
	}
	/* Callees come after their callers, so going backwards completes each sum before its use.
	 */
	for (size_t i = graph->calls.len - 1; of_calls && i > 0; i--) {
		of_calls[calls[i].parent] += of_calls[i];
		if (!calls[i].recurs)
			of_rows[calls[i].row] += of_calls[i];
	}
	return of_rows;
}

/* A side with no samples of its own would have had the recording's usual period. */
static struct estimate estimate_of(const struct diff *diff, enum side side, u64 sum, double squares)
{
	double whole = (double)diff->whole.weight[side].period;

	if (sum && squares)
		return (struct estimate){ (double)sum, squares / (double)sum };
	return (struct estimate){ (double)sum, whole ? diff->whole.squares[side] / whole : 0 };
}

static double chance_of(const struct diff *diff, const struct change *change)
{
	struct estimate old =
		estimate_of(diff, BEFORE, change->weight[BEFORE].period, change->squares[BEFORE]);
	struct estimate new =
		estimate_of(diff, AFTER, change->weight[AFTER].period, change->squares[AFTER]);

	old.period = old.period ?: new.period;
	new.period = new.period ?: old.period;
	return noise_chance(old, new);
}

double diff_heat(const struct diff *diff, struct weight old, struct weight new)
{
	struct change change = { .weight = { old, new } };

	return chance_of(diff, &change) < WORTH_COLOURING
		       ? change_amount(&change) / (double)MAX(old.period, new.period)
		       : 0;
}

static void add_change(struct diff *diff, u32 old_row, u32 new_row, double *const squares[SIDES])
{
	struct change change = { { old_row, new_row } };

	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct row *row = &diff->graphs[side]->rows.items[change.rows[side]];

		if (!change.rows[side] || row->is_marker)
			continue;
		change.weight[side] = diff->of_totals ? row->total : row->self;
		change.squares[side] = squares[side][change.rows[side]];
	}
	if (weight_exists(change.weight[BEFORE]) || weight_exists(change.weight[AFTER]))
		vec_push(&diff->changes, change);
}

/* The time in one recording that is as long after its start as `time` is in the new one. */
static u64 time_in(const struct diff *diff, enum side side, u64 time)
{
	u64 moved = time + diff->profiles[side]->recorded.first;

	return moved - MIN(moved, diff->profiles[AFTER]->recorded.first);
}

/* A selection compares strings by address, so each profile needs them as its own. */
static struct slice weigh_side(struct diff *diff, enum side side, const struct selection *selection)
{
	struct selection own = { .metric = &diff->metrics[side] };
	struct function focus = { 0 };

	if (selection->dso)
		own.dso = binary_in(diff, side, selection->dso);
	if (selection->focus) {
		focus = counterpart(diff->profiles[side], selection->focus);
		own.focus = &focus;
	}
	if (selection->task)
		own.comm = selection->task->comm;
	if (selection->until) {
		own.from = time_in(diff, side, selection->from);
		own.until = time_in(diff, side, selection->until);
	}
	graph_weigh(diff->graphs[side], &own);
	diff->whole.weight[side] = diff->graphs[side]->weights.total;
	return (struct slice){ own.from, own.until ?: ~0ULL };
}

void diff_weigh(struct diff *diff, const struct selection *selection)
{
	AUTO_FREE bool *matched = xcalloc(diff->graphs[BEFORE]->rows.len, sizeof(*matched));
	double *squares[SIDES];

	diff->whole = (struct change){ 0 };
	if (selection->metric)
		diff_choose_metric(diff, selection->metric);
	for (enum side side = BEFORE; side < SIDES; side++) {
		struct slice slice = weigh_side(diff, side, selection);

		squares[side] = sum_squares(diff, side, slice);
	}
	diff->changes.len = 0;
	for (size_t i = 1; i < diff->old_rows.len; i++) {
		add_change(diff, diff->old_rows.items[i], i, squares);
		matched[diff->old_rows.items[i]] = true;
	}
	for (size_t i = 1; i < diff->graphs[BEFORE]->rows.len; i++)
		if (!matched[i])
			add_change(diff, i, 0, squares);
	free(squares[BEFORE]);
	free(squares[AFTER]);
	diff_order(diff);

	/* Each row, and the whole, is one more chance of a false alarm (Bonferroni). */
	double limit = FALSE_ALARM_RATE / (double)(diff->changes.len + 1);

	diff->whole.significant = chance_of(diff, &diff->whole) < limit;
	vec_foreach(change, &diff->changes)
		change->significant = chance_of(diff, change) < limit;
}

size_t diff_count_changes(const struct diff *diff, double least_percent)
{
	size_t count = diff->changes.len;

	while (count && fabs(diff_percent(diff, &diff->changes.items[count - 1])) < least_percent)
		count--;
	return count;
}
