#include "util/query/process_tree.h"

/* What is gathered for each process. */
struct subtree {
	struct process_node node;
	u32 size;       /* its nodes in the result */
	u32 next_place; /* in the result, for its next child */
};

struct weighing {
	const struct profile *profile;
	bool only_running;
	struct subtree *subtrees;
	u64 *of_tasks;
};

static u32 process_at(const struct profile *profile, u32 task, u64 time)
{
	return processes_find(&profile->processes, profile->tasks.items[task].pid, time);
}

static void add_weight(struct weighing *how, const struct timed_sample *sample,
		       struct weight weight)
{
	if (!weight_exists(weight) ||
	    (how->only_running && stack_state(how->profile, sample->stack) != STATE_RUNNING))
		return;

	struct process_node *node =
		&how->subtrees[process_at(how->profile, sample->task, sample->time)].node;

	weight_add(&node->weight, weight);
	how->of_tasks[sample->task] += weight.period;
	if (how->of_tasks[sample->task] >= how->of_tasks[node->busiest])
		node->busiest = sample->task;
}

static void weigh(const struct graph *graph, const struct metric *metric, struct slice slice,
		  struct subtree *subtrees)
{
	const struct profile *profile = graph->profile;
	AUTO_FREE u64 *of_tasks = xcalloc(profile->tasks.len, sizeof(*of_tasks));
	struct weighing how = { profile, metric->kind == METRIC_WALL_CLOCK, subtrees, of_tasks };
	struct weight weight;

	blocks_foreach(block, profile, slice) {
		if (block_is_within(block, slice) &&
		    process_at(profile, block->task, block->from) ==
			    process_at(profile, block->task, block->to)) {
			add_weight(&how, &profile->timed_samples.items[block->first],
				   timeline_weigh_block(profile, &graph->weights, block));
			continue;
		}
		block_foreach(sample, profile, block)
			if (timeline_weigh(profile, &graph->weights, slice, sample, &weight))
				add_weight(&how, sample, weight);
	}
}

process_tree process_tree_of(const struct graph *graph, const struct metric *metric,
			     struct slice slice)
{
	const struct processes *processes = &graph->profile->processes;
	const struct lifetime *all = processes->all.items;
	size_t count = MAX(processes->all.len, 1);
	AUTO_FREE struct subtree *subtrees = xcalloc(count, sizeof(*subtrees));
	process_tree tree = { 0 };

	weigh(graph, metric, slice, subtrees);
	for (size_t i = count - 1; i > 0; i--) {
		bool is_new = all[i].born >= slice.from && all[i].born < slice.until;

		subtrees[i].size += subtrees[i].size || is_new || subtrees[i].node.busiest;
		subtrees[all[i].parent].size += subtrees[i].size;
	}
	vec_extend_to(&tree, subtrees[0].size);
	for (size_t i = 1; i < count; i++) {
		struct subtree *own = &subtrees[i], *parent = &subtrees[all[i].parent];

		if (!own->size)
			continue;
		own->node.process = i;
		own->node.depth = all[i].parent ? parent->node.depth + 1 : 0;
		own->next_place = parent->next_place + 1;
		tree.items[parent->next_place] = own->node;
		parent->next_place += own->size;
	}
	return tree;
}
