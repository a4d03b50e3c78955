/* The profile's queries, against counting sample by sample. */
#include "tests/unit/unit.h"

#include "util/profile/forget.h"
#include "util/query/annotation.h"
#include "util/query/graph_queries.h"
#include "util/query/histogram.h"
#include "util/query/timeline.h"

enum {
	FUNCTIONS = FIRST_LOCATION + 3,
	TASKS = 3,
	SAMPLES = 400,
	DEEPEST = 9,
	ROUNDS = 20
};

static const char *const names[] = { "",           "[truncated]", "[unknown]", "[unsampled]",
				     "[runnable]", "a",           "b",         "c" };
static const struct sort_keys by_function = { { BY_SYM }, 1 };

static u32 stack_under(struct profile *profile, u32 parent, u32 location)
{
	vec_foreach(stack, &profile->stacks)
		if (stack->parent == parent && stack->location == location)
			return stack - profile->stacks.items;
	vec_push(&profile->stacks, (struct stack){ parent, location, .origin = 1 });
	return profile->stacks.len - 1;
}

/* Each function has one frame and one location. There are few, so recursion is everywhere. */
static struct profile random_profile(void)
{
	struct profile profile = { 0 };

	vec_extend_to(&profile.origins, 1);
	vec_push(&profile.origins, (struct origin){ "comm", .root = 1 });
	vec_extend_to(&profile.stacks, 1);
	vec_push(&profile.stacks, (struct stack){ .origin = 1 });
	vec_extend_to(&profile.leaves, 1);
	for (u32 i = 0; i < FUNCTIONS; i++) {
		vec_push(&profile.functions, (struct function){ names[i], names[0] });
		vec_push(&profile.frames, (struct frame){ i });
		vec_push(&profile.locations,
			 (struct location){ .offset = i, .first_frame = i, .frame_count = !!i });
	}
	for (s32 i = 0; i <= TASKS; i++)
		vec_push(&profile.tasks, (struct task){ i, i, "comm" });
	for (u64 i = 1; i <= SAMPLES; i++) {
		struct timed_sample timed_sample = { 1000 * i, 1 + random_below(999), 1,
						     1 + random_below(TASKS) };

		for (u64 depth = 1 + random_below(DEEPEST); depth; depth--)
			timed_sample.stack = stack_under(
				&profile, timed_sample.stack,
				FIRST_LOCATION + random_below(FUNCTIONS - FIRST_LOCATION));
		profile_weigh(&profile, timed_sample.stack,
			      (struct weight){ timed_sample.period, 1 });
		vec_push(&profile.timed_samples, timed_sample);
	}
	profile.stacks_marked = profile.stacks.len;
	return profile;
}

static const char *name_at(const struct profile *profile, u32 stack)
{
	return profile_function(
		       profile,
		       profile->locations.items[profile->stacks.items[stack].location].first_frame)
		->name;
}

/* The period of the samples with `callee` on the stack, called by `caller` unless it is NULL. */
static u64 period_through(const struct profile *profile, const char *caller, const char *callee)
{
	u64 period = 0;

	vec_foreach(timed_sample, &profile->timed_samples) {
		bool found = false;

		for (u32 at = timed_sample->stack; at; at = profile->stacks.items[at].parent)
			found |= name_at(profile, at) == callee &&
				 (!caller ||
				  name_at(profile, profile->stacks.items[at].parent) == caller);
		period += found ? timed_sample->period : 0;
	}
	return period;
}

static const char *row_name(const struct graph *graph, u32 row)
{
	return profile_function(graph->profile, graph->rows.items[row].frame)->name;
}

static void check_row(const struct graph *graph, u32 row)
{
	const struct profile *profile = graph->profile;
	const char *name = row_name(graph, row);
	u64 total = period_through(profile, NULL, name);
	AUTO(annotation_free)
	struct annotation annotation =
		annotation_of(profile, &graph->weights,
			      profile_function(profile, graph->rows.items[row].frame), true);
	portion_vec sides[2] = { 0 };

	assert_int_equal(graph->rows.items[row].total.period, total);
	assert_int_equal(graph_search(graph, name).weight.period, total);
	assert_int_equal(annotation.lines.items[0].cost.total.period, total);
	assert_int_equal(annotation.cost.self.period, graph->rows.items[row].self.period);
	row_neighbours(graph, row, sides);
	assert_true(sides[TOWARDS_CALLERS].len && sides[TOWARDS_CALLEES].len);
	vec_foreach(caller, &sides[TOWARDS_CALLERS])
		assert_int_equal(caller->weight.period,
				 period_through(profile, row_name(graph, caller->index), name));
	vec_foreach(callee, &sides[TOWARDS_CALLEES])
		assert_int_equal(callee->weight.period,
				 period_through(profile, name, row_name(graph, callee->index)));
	vec_free(&sides[0]);
	vec_free(&sides[1]);
}

/* Folding loses no weight, and leaves no function under itself. */
static void check_folding(const struct graph *graph, struct tree_node *node)
{
	u64 below = 0;

	tree_node_expand(graph, node);
	vec_foreach(child, &node->children) {
		assert_int_not_equal(call_label(graph, child->call), call_label(graph, node->call));
		below += child->weight.period;
		check_folding(graph, child);
	}
	assert_int_equal(node->self.period + below, node->weight.period);
}

static void check_graph(const struct profile *profile)
{
	AUTO(graph_drop)
	struct graph *graph = graph_new(profile, &by_function, &profile->options.folding);

	graph_weigh(graph, &(struct selection){ 0 });
	assert_int_equal(graph->weights.total.samples, profile->timed_samples.len);
	for (u32 row = 1; row < graph->rows.len; row++)
		check_row(graph, row);

	AUTO(tree_node_free) struct tree_node root = tree_node_of_root(graph);

	root.folds = true;
	check_folding(graph, &root);
}

TEST(queries_count_each_sample_once)
{
	for (int round = 0; round < ROUNDS; round++) {
		AUTO(profile_clear) struct profile profile = random_profile();

		check_graph(&profile);
	}
}

TEST(compacting_keeps_what_is_remembered_and_no_more)
{
	for (int round = 0; round < ROUNDS; round++) {
		AUTO(profile_clear) struct profile profile = random_profile();

		profile_forget(&profile, random_below(SAMPLES / 2));
		u64 before =
			period_through(&profile, names[FIRST_LOCATION], names[FIRST_LOCATION + 1]);

		profile_compact(&profile);
		assert_int_equal(
			period_through(&profile, names[FIRST_LOCATION], names[FIRST_LOCATION + 1]),
			before);
		check_graph(&profile);
		profile_forget(&profile, profile.timed_samples.len);
		profile_compact(&profile);
		assert_int_equal(profile.stacks.len + profile.leaves.len + profile.tasks.len +
					 profile.origins.len,
				 4);
		assert_int_equal(profile.locations.len, FIRST_LOCATION);
	}
}

TEST(strips_and_ranges_add_up_even_for_waits)
{
	AUTO(profile_clear) struct profile profile = random_profile();
	AUTO(weights_free) struct weights weights = { 0 };

	profile.origins.items[1].waits = true;
	for (int round = 0; round < ROUNDS; round++) {
		struct slice slice = { 1 + random_below(1000 * SAMPLES / 2) };
		size_t width = 1 + random_below(2000);
		struct state_times sum = { 0 };

		slice.until = slice.from + 1 + random_below(1000 * SAMPLES / 2);
		selection_weigh(&profile,
				&(struct selection){ .from = slice.from, .until = slice.until },
				&weights);
		struct graph graph = { &profile, .weights = weights };
		AUTO_FREE struct state_times *strip =
			timeline_strips(&graph, &(struct metric){ METRIC_WALL_CLOCK }, slice,
					&(struct portion){ 0 }, 1, width);

		for (size_t i = 0; i < width; i++)
			state_times_add(&sum, strip[i]);
		assert_int_equal(sum.in[STATE_RUNNING] + sum.in[STATE_BLOCKED],
				 weights.total.period);
	}
}

/* A hash of what the views over time would show. */
static u64 hash_of_views(struct graph *graph, const struct selection *selection, size_t width)
{
	struct slice slice = { selection->from, selection->until };
	const struct portion tasks[] = { { 0 }, { 1 }, { 2 } };

	graph_weigh(graph, selection);

	AUTO_VEC portion_vec threads = timeline_threads(graph->profile, &graph->weights, slice);
	AUTO_FREE struct state_times *strips =
		timeline_strips(graph, &(struct metric){ METRIC_WALL_CLOCK }, slice, tasks,
				ARRAY_SIZE(tasks), width);
	u64 hash = hash_bytes(strips, ARRAY_SIZE(tasks) * width * sizeof(*strips),
			      graph->weights.total.period);

	assert_int_equal(threads.len, TASKS);
	vec_foreach(thread, &threads)
		hash = hash_bytes(&thread->weight, sizeof(thread->weight), hash + thread->index);
	return hash;
}

TEST(blocks_change_no_result)
{
	AUTO(profile_clear) struct profile profile = random_profile();
	struct selection selections[ROUNDS];
	u64 expected[ROUNDS];

	while (profile.timed_samples.len < 150000) {
		struct timed_sample again = profile.timed_samples.items[random_below(SAMPLES)];

		again.time = vec_last(&profile.timed_samples).time + 1000;
		vec_push(&profile.timed_samples, again);
	}
	profile.origins.items[1].waits = true;

	AUTO(graph_drop)
	struct graph *graph = graph_new(&profile, &by_function, &profile.options.folding);
	u64 half = vec_last(&profile.timed_samples).time / 2;

	for (int round = 0; round < ROUNDS; round++) {
		selections[round] = (struct selection){
			.focus = round % 2 ? &vec_last(&profile.functions) : NULL,
			.task = round % 3 ? NULL : &profile.tasks.items[2],
			.from = random_below(half / 2),
			.until = half + random_below(half),
		};
		expected[round] = hash_of_views(graph, &selections[round], 1 + 9 * round);
	}
	blocks_build(&profile);
	assert_true(profile.blocks.len > 500);
	for (int round = 0; round < ROUNDS; round++)
		assert_int_equal(hash_of_views(graph, &selections[round], 1 + 9 * round),
				 expected[round]);
}

TEST(a_histogram_ranks_by_weight_and_then_by_index)
{
	struct histogram histogram = { 0 };

	histogram_add(&histogram, 0, 9, (struct weight){ 2, 1 });
	histogram_add(&histogram, 1, 4, (struct weight){ 5, 1 });
	histogram_add(&histogram, 2, 1, (struct weight){ 0, 0 });
	histogram_add(&histogram, 3, 7, (struct weight){ 6, 1 });
	histogram_add(&histogram, 0, 2, (struct weight){ 3, 1 });
	AUTO_VEC portion_vec ranked = histogram_rank(&histogram);

	assert_int_equal(ranked.len, 3);
	assert_int_equal(ranked.items[0].index, 7);
	assert_int_equal(ranked.items[1].index, 4);
	assert_int_equal(ranked.items[2].index, 9);
	assert_int_equal(ranked.items[2].weight.samples, 2);
	assert_int_equal(portions_sum(&ranked).period, 16);
}
