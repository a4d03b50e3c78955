#include "util/profile/selection.h"

#include <math.h>

enum {
	THROUGH_FOCUS = 1,
	IN_DSO = 2
};

static u8 *mark_locations(const struct profile *profile, const struct selection *selection)
{
	const struct function *focus = selection->focus;
	u8 *marks = xmalloc(profile->locations.len);

	memset(marks, (focus ? 0 : THROUGH_FOCUS) | (selection->dso ? 0 : IN_DSO),
	       profile->locations.len);
	for (size_t i = 1; (focus || selection->dso) && i < profile->locations.len; i++) {
		const struct location *location = &profile->locations.items[i];

		for (u32 frame = location->first_frame; frame <= location_outer_frame(location);
		     frame++) {
			const struct function *function = profile_function(profile, frame);

			if (focus && function_equal(function, focus))
				marks[i] |= THROUGH_FOCUS;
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
	AUTO_FREE bool *in_channel = xcalloc(profile->origins.len, sizeof(*in_channel));
	AUTO_FREE bool *focused = xcalloc(profile->stacks.len, sizeof(*focused));

	for (size_t i = 1; i < profile->origins.len; i++)
		in_channel[i] = !selection->channel ||
				channel_has(selection->channel, profile->origins.items[i].event);
	for (size_t i = 1; i < profile->stacks.len; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		focused[i] = locations[stack->location] & THROUGH_FOCUS || focused[stack->parent];
		selected[i] = in_channel[stack->origin] && focused[i] &&
			      locations[stack->location] & IN_DSO && profile_keeps(profile, stack);
	}
}

static void weigh_moments(const struct profile *profile, const struct selection *selection,
			  struct weights *out)
{
	u32 task = selection->task ? profile_find_task(profile, selection->task) : 0;
	struct weight weight;

	vec_foreach(moment, &profile->moments) {
		if ((selection->task && moment->task != task) ||
		    !moment_weight(profile, moment, selection->from, selection->until ?: ~0ULL,
				   &weight) ||
		    !out->selected.items[moment->stack])
			continue;
		if (selection->half_life && moment->time < selection->now)
			weight.period = (u64)ceil((double)weight.period *
						  exp2(-(double)(selection->now - moment->time) /
						       (double)selection->half_life));
		weight_add(&out->self.items[moment->stack], weight);
	}
}

void selection_weigh(const struct profile *profile, const struct selection *selection,
		     struct weights *out)
{
	bool by_moment =
		selection->task || selection->from || selection->until || selection->half_life;

	out->self.len = out->selected.len = out->truncated = 0;
	out->total = (struct weight){ 0 };
	vec_extend_to(&out->self, profile->stacks.len);
	vec_extend_to(&out->selected, profile->stacks.len);
	select_stacks(profile, selection, out->selected.items);
	if (by_moment)
		weigh_moments(profile, selection, out);
	for (size_t i = 1; i < profile->stacks.len; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		if (!out->selected.items[i])
			continue;
		if (!by_moment)
			out->self.items[i] = stack->self;
		weight_add(&out->total, out->self.items[i]);
		out->truncated += stack->marks & MARK_TRUNCATED ? out->self.items[i].samples : 0;
	}
}

void weights_free(struct weights *weights)
{
	vec_free(&weights->self);
	vec_free(&weights->selected);
}
