#include "util/profile/forget.h"

#include <assert.h>

#include "util/profile/intern.h"
#include "util/profile/state.h"
#include "util/profile/wait_log.h"

void profile_forget(struct profile *profile, size_t count)
{
	struct timed_sample *timed_samples = profile->timed_samples.items;
	size_t waits = 0;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		u32 leaf = profile->stacks.items[timed_samples[i].stack].leaf;
		struct weight *self = &profile->leaves.items[leaf].weight;

		self->period -= timed_samples[i].period;
		self->samples -= timed_sample_is_sample(profile, &timed_samples[i]);
		waits += stack_state(profile, timed_samples[i].stack) == STATE_BLOCKED;
	}
	if (waits)
		wait_log_forget(profile->wait_log, waits);
	profile->timed_samples.len -= count;
	memmove(timed_samples, timed_samples + count,
		profile->timed_samples.len * sizeof(*timed_samples));
}

/* Keeps item 0 and those with a mark, and turns each mark into the item's new index. */
#define KEEP_MARKED(vec, marks)                                           \
	do {                                                              \
		size_t kept_ = 1;                                         \
		for (size_t i_ = 1; i_ < (vec)->len; i_++) {              \
			if ((marks)[i_]) {                                \
				(marks)[i_] = kept_;                      \
				(vec)->items[kept_++] = (vec)->items[i_]; \
			}                                                 \
		}                                                         \
		(marks)[0] = 0;                                           \
		(vec)->len = kept_;                                       \
	} while (0)

static void compact_frames(struct profile *profile)
{
	AUTO_FREE u32 *frames = xcalloc(profile->frames.len, sizeof(u32));

	vec_foreach(location, &profile->locations)
		for (u32 i = 0; i < location->frame_count; i++)
			frames[location->first_frame + i] = true;
	KEEP_MARKED(&profile->frames, frames);
	vec_foreach(location, &profile->locations)
		location->first_frame = frames[location->first_frame];
}

static void compact_processes(struct profile *profile)
{
	AUTO_FREE u32 *programs = xcalloc(MAX(profile->processes.programs.len, 1), sizeof(u32));

	vec_foreach(origin, &profile->origins)
		programs[origin->program] = true;
	processes_compact(&profile->processes, programs);
	vec_foreach(origin, &profile->origins)
		origin->program = programs[origin->program];
}

void profile_compact(struct profile *profile)
{
	AUTO_FREE u32 *stacks = xcalloc(profile->stacks.len, sizeof(u32));
	AUTO_FREE u32 *leaves = xcalloc(profile->leaves.len, sizeof(u32));
	AUTO_FREE u32 *locations = xcalloc(profile->locations.len, sizeof(u32));
	AUTO_FREE u32 *origins = xcalloc(profile->origins.len, sizeof(u32));
	AUTO_FREE u32 *tasks = xcalloc(profile->tasks.len, sizeof(u32));

	assert(profile->stacks_marked == profile->stacks.len);
	for (size_t i = 1; i < FIRST_LOCATION; i++)
		locations[i] = true;
	vec_foreach(timed_sample, &profile->timed_samples) {
		stacks[timed_sample->stack] = true;
		leaves[profile->stacks.items[timed_sample->stack].leaf] = true;
		tasks[timed_sample->task] = true;
	}
	if (profile->wait_log)
		wait_log_mark(profile->wait_log, stacks);
	/* Children come after their parents, so one backward pass marks every caller. */
	for (size_t i = profile->stacks.len - 1; i > 0; i--) {
		const struct stack *stack = &profile->stacks.items[i];

		if (!stacks[i])
			continue;
		stacks[stack->parent] = true;
		locations[stack->location] = true;
		origins[stack->origin] = true;
	}
	KEEP_MARKED(&profile->stacks, stacks);
	KEEP_MARKED(&profile->leaves, leaves);
	KEEP_MARKED(&profile->locations, locations);
	KEEP_MARKED(&profile->origins, origins);
	KEEP_MARKED(&profile->tasks, tasks);
	vec_foreach(timed_sample, &profile->timed_samples) {
		timed_sample->stack = stacks[timed_sample->stack];
		timed_sample->task = tasks[timed_sample->task];
	}
	if (profile->wait_log)
		wait_log_renumber(profile->wait_log, stacks, tasks);
	vec_foreach(stack, &profile->stacks) {
		stack->parent = stacks[stack->parent];
		stack->location = locations[stack->location];
		stack->leaf = leaves[stack->leaf];
		stack->origin = origins[stack->origin];
	}
	vec_foreach(leaf, &profile->leaves)
		leaf->stack = stacks[leaf->stack];
	vec_foreach(origin, &profile->origins)
		origin->root = stacks[origin->root];
	compact_frames(profile);
	compact_processes(profile);
	profile->locations_named = profile->locations.len;
	profile->stacks_marked = profile->stacks.len;
	intern_anew(profile);
}
