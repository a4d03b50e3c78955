#include "util/query/selection.h"

#include <math.h>

/* What a location is to a selection. */
enum {
	IS_FOCUS = 1,
	IN_DSO = 2
};

static u8 *mark_locations(const struct profile *profile, const struct selection *selection)
{
	const struct function *focus = selection->focus;
	u8 *marks = xmalloc(profile->locations.len);

	memset(marks, selection->dso ? 0 : IN_DSO, profile->locations.len);
	for (size_t i = 1; (focus || selection->dso) && i < profile->locations.len; i++) {
		const struct location *location = &profile->locations.items[i];

		for (u32 frame = location->first_frame; frame <= location_outer_frame(location);
		     frame++) {
			const struct function *function = profile_function(profile, frame);

			if (focus && function_equal(function, focus))
				marks[i] |= IS_FOCUS;
			if (function->dso == selection->dso)
				marks[i] |= IN_DSO;
		}
	}
	return marks;
}

static void select_stacks(const struct profile *profile, const struct selection *selection,
			  bool *selected)
{
	AUTO_FREE u8 *locations = mark_locations(profile, selection);
	AUTO_FREE bool *in_metric = xcalloc(profile->origins.len, sizeof(*in_metric));
	AUTO_FREE bool *focused =
		selection->focus ? xcalloc(profile->stacks.len, sizeof(*focused)) : NULL;
	const struct stack *stacks = profile->stacks.items;

	for (size_t i = 1; i < profile->origins.len; i++) {
		const struct origin *origin = &profile->origins.items[i];

		in_metric[i] =
			(!selection->metric || metric_has(selection->metric, origin->event)) &&
			(!selection->comm || !strcmp(selection->comm, origin->comm)) &&
			!(selection->without_idle && origin->is_idle);
	}
	for (size_t i = 1; focused && i < profile->stacks.len; i++)
		focused[i] = locations[stacks[i].location] & IS_FOCUS || focused[stacks[i].parent];
	vec_foreach(leaf, &profile->leaves) {
		const struct stack *stack = &stacks[leaf->stack];
		u32 self = selection->dso && selection->folder
				   ? folder_leaf(selection->folder, leaf->stack)
				   : leaf->stack;

		selected[leaf->stack] =
			in_metric[stack->origin] && (!focused || focused[leaf->stack]) &&
			locations[stacks[self].location] & IN_DSO && profile_keeps(profile, stack);
	}
}

/* Scaled up, so that periods as small as 1 can fade too. Only ratios mean anything after this. */
static u64 decayed(u64 period, u64 age, u64 half_life)
{
	return (u64)ceil((double)period * exp2(10 - (double)age / (double)half_life));
}

static void weigh_timed_samples(const struct profile *profile, const struct selection *selection,
				struct weights *out)
{
	u32 task = selection->task ? profile_find_task(profile, selection->task) : 0;
	struct slice slice = { selection->from, selection->until ?: ~0ULL, task };
	struct weight weight;

	if (selection->task && !task)
		return;
	slice_foreach(timed_sample, profile, slice) {
		if ((task && timed_sample->task != task) ||
		    !timed_sample_weight(profile, timed_sample, slice.from, slice.until, &weight) ||
		    !out->selected.items[timed_sample->stack])
			continue;

		u64 age = profile->span.last - MIN(timed_sample->time, profile->span.last);

		if (selection->half_life)
			weight.period = decayed(weight.period, age, selection->half_life);
		weight_add(&out->of_leaves.items[profile->stacks.items[timed_sample->stack].leaf],
			   weight);
	}
}

void selection_weigh(const struct profile *profile, const struct selection *selection,
		     struct weights *out)
{
	const struct filter *filter = profile->options.filter;
	bool by_timed_sample =
		selection->task || selection->from || selection->until || selection->half_life;

	out->of_leaves.len = out->selected.len = out->truncated = out->unsampled = 0;
	out->total = (struct weight){ 0 };
	vec_extend_to(&out->of_leaves, profile->leaves.len);
	vec_extend_to(&out->selected, profile->stacks.len);
	select_stacks(profile, selection, out->selected.items);
	out->is_by_origin =
		!selection->focus && !selection->dso && !(filter && filter_narrows(filter));
	out->of_blocks.len = 0;
	vec_extend_to(&out->of_blocks, profile->blocks.len);
	if (by_timed_sample)
		weigh_timed_samples(profile, selection, out);
	vec_foreach(leaf, &profile->leaves) {
		struct weight *self = &out->of_leaves.items[leaf - profile->leaves.items];

		if (!out->selected.items[leaf->stack])
			continue;
		if (!by_timed_sample)
			*self = leaf->weight;
		weight_add(&out->total, *self);
		if (profile->stacks.items[leaf->stack].marks & MARK_TRUNCATED)
			out->truncated += self->samples;
		if (!self->samples)
			out->unsampled += self->period;
	}
}

void weights_free(struct weights *weights)
{
	vec_free(&weights->of_leaves);
	vec_free(&weights->selected);
	vec_free(&weights->of_blocks);
}
