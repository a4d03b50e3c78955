#include "util/query/graph.h"

#include "util/base/text.h"
#include "util/query/states.h"

#define FRAME_KEYS (BIT(BY_DSO) | BIT(BY_SYM) | BIT(BY_SRCLINE) | BIT(BY_SRCFILE))

/* A call as it is found; `calls` gets them in preorder afterwards. */
struct found_call {
	u32 parent, label, origin, frame;
	u32 descendants : 31;
	bool repeats : 1; /* further up, the same caller calls the same callee */
};

struct builder {
	struct graph *graph;
	u32 mask;
	const struct folding *folding;
	bool *is_focus; /* by function; NULL unless stacks start at the focus */
	VEC(struct found_call) found;
	struct map children, pairs;
	u32_vec origin_groups;              /* by origin */
	u32_vec frame_groups, frame_labels; /* by frame */
};

/* Numbers each distinct pair; folding a tuple through it numbers each distinct tuple. */
static u32 number_pair(struct builder *builder, u32 first, u32 second)
{
	return map_number(&builder->pairs, pair_key(first, second));
}

static u32 number_tuple(struct builder *builder, u32 group, u64 value)
{
	return number_pair(builder, number_pair(builder, group, value >> 32), value);
}

static u32 group_origin(struct builder *builder, const struct origin *origin)
{
	const u64 values[] = { [BY_COMM] = (uintptr_t)origin->comm,
			       [BY_POOL] = (uintptr_t)origin->pool,
			       [BY_PID] = origin->pid,
			       [BY_TID] = origin->tid,
			       [BY_CPU] = origin->cpu,
			       [BY_MACHINE] = origin->machine,
			       [BY_CMDLINE] = (uintptr_t)program_cmdline(
				       &builder->graph->profile->processes, origin->program) };
	u32 group = number_pair(builder, 0, 0);

	for (size_t key = 0; key < ARRAY_SIZE(values); key++)
		if (builder->mask & BIT(key))
			group = number_tuple(builder, group, values[key]);
	return group;
}

/* Fills in which frames share a row, and which read the same in a tree. */
static void group_frames(struct builder *builder)
{
	const struct profile *profile = builder->graph->profile;
	AUTO_FREE struct {
		u32 group, name;
	} *functions = xcalloc(profile->functions.len, sizeof(*functions));
	u32 mask = builder->mask;

	for (size_t i = 1; i < profile->functions.len; i++) {
		const struct function *function = &profile->functions.items[i];
		u32 dso =
			number_tuple(builder, 0, mask & BIT(BY_DSO) ? (uintptr_t)function->dso : 1);

		functions[i].name = number_tuple(builder, dso, (uintptr_t)function->name);
		functions[i].group = mask & BIT(BY_SYM) ? functions[i].name : dso;
	}
	vec_extend_to(&builder->frame_groups, profile->frames.len);
	vec_extend_to(&builder->frame_labels, profile->frames.len);
	for (size_t i = 1; i < profile->frames.len; i++) {
		const struct frame *frame = &profile->frames.items[i];
		u32 group = functions[frame->function].group,
		    label = functions[frame->function].name;

		if (mask & (BIT(BY_SRCLINE) | BIT(BY_SRCFILE))) {
			u32 place = number_tuple(builder, mask & BIT(BY_SRCLINE) ? frame->line : 0,
						 (uintptr_t)frame->file);

			group = number_pair(builder, group, place);
			label = number_pair(builder, label, place);
		}
		builder->frame_groups.items[i] = group;
		builder->frame_labels.items[i] = label;
	}
}

/* Whether the path down to `caller` already has a call from that function to `label`. */
static bool repeats_call(const struct found_call *found, u32 caller, u32 label)
{
	for (u32 at = caller; found[found[at].parent].frame; at = found[at].parent)
		if (found[at].label == label &&
		    found[found[at].parent].label == found[caller].label)
			return true;
	return false;
}

/*
 * The earlier call of `label` that a repeated call folds into, or 0. Only repeats may lie between
 * them, so the stack keeps every function and every pair of caller and callee that it had. All
 * shares then stay true: a;b;a;b;a;c becomes a;b;a;c.
 */
static u32 start_of_cycle(const struct found_call *found, u32 caller, u32 label)
{
	for (; found[caller].label != label; caller = found[caller].parent)
		if (!found[caller].repeats)
			return 0;
	return caller;
}

/* Adds a call, unless it folds into an earlier one. */
static u32 add_call(struct builder *builder, struct found_call call)
{
	const struct found_call *found = builder->found.items;

	call.repeats = builder->folding->recursion && repeats_call(found, call.parent, call.label);

	u32 earlier = call.repeats ? start_of_cycle(found, call.parent, call.label) : 0;

	if (earlier)
		return earlier;
	vec_push(&builder->found, call);
	return builder->found.len - 1;
}

/* As with stacks, a call that was found straight after its parent is not in the map. */
static u32 call_under(struct builder *builder, u32 parent, u32 label, u32 origin, u32 frame)
{
	const struct found_call *next = &builder->found.items[parent + 1];
	struct found_call call = { parent, label, origin, frame };

	if (parent + 1 == builder->found.len)
		return add_call(builder, call);
	if (next->parent == parent && next->label == label)
		return parent + 1;

	struct map_entry *entry = map_entry(&builder->children, pair_key(parent, label));

	if (!entry->value)
		entry->value = add_call(builder, call);
	return entry->value;
}

/* How many of a location's frames there are from the focus inwards; 0 if it has no such frame. */
static u32 frames_from_focus(const struct builder *builder, const struct location *location)
{
	const struct frame *frames = &builder->graph->profile->frames.items[location->first_frame];
	u32 count = location->frame_count;

	while (count && !builder->is_focus[frames[count - 1].function])
		count--;
	return count;
}

static void find_calls(struct builder *builder)
{
	const struct folder *folder = &builder->graph->folder;
	const struct profile *profile = builder->graph->profile;
	u32 *call_of_stack = builder->graph->call_of_stack.items;

	vec_extend_to(&builder->found, 1);
	for (size_t i = 1; i < profile->stacks.len; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		const struct location *location = &profile->locations.items[stack->location];
		u32 call = call_of_stack[folder_parent(folder, stack)];
		u32 frames = folder_folds(folder, stack) ? 0 : location->frame_count;

		if (builder->is_focus && !builder->found.items[call].frame)
			frames = frames_from_focus(builder, location);
		if (!stack->parent)
			call = call_under(builder, 0, builder->origin_groups.items[stack->origin],
					  stack->origin, 0);
		if (builder->folding->inlines)
			frames = MIN(frames, 1);

		u32 innermost = builder->folding->inlines ? location_outer_frame(location)
							  : location->first_frame;

		while (frames--) {
			u32 frame = innermost + frames;

			call = call_under(builder, call, builder->frame_labels.items[frame],
					  stack->origin, frame);
		}
		call_of_stack[i] = call;
	}
}

/* Puts the found calls in preorder. */
static void lay_out_calls(struct builder *builder)
{
	struct graph *graph = builder->graph;
	struct found_call *found = builder->found.items;
	size_t count = builder->found.len;
	AUTO_FREE u32 *places = xcalloc(count, sizeof(*places));

	for (size_t i = count - 1; i > 0; i--)
		found[found[i].parent].descendants += found[i].descendants + 1;
	vec_extend_to(&graph->calls, count);
	graph->calls.items[0].end = 1;
	/* A parent's `end` is where its next child goes, and so is right once all have come. */
	for (size_t i = 1; i < count; i++) {
		struct call *parent = &graph->calls.items[places[found[i].parent]];
		u32 place = parent->end;

		places[i] = place;
		parent->end += found[i].descendants + 1;
		graph->calls.items[place] = (struct call){
			.parent = places[found[i].parent],
			.end = place + 1,
			.origin = found[i].origin,
			.frame = found[i].frame,
			.label = found[i].label,
		};
	}
	vec_foreach(call, &graph->call_of_stack)
		*call = places[*call];
}

static void assign_rows(struct builder *builder)
{
	struct graph *graph = builder->graph;
	u32 marker = graph->profile->locations.items[LOCATION_TRUNCATED].first_frame;
	bool by_frame = builder->mask & FRAME_KEYS;
	AUTO(map_free) struct map rows = { 0 };

	vec_extend_to(&graph->rows, 1);
	for (size_t i = graph->calls.len - 1; i > 0; i--) {
		struct call *call = &graph->calls.items[i];
		bool is_marker = by_frame && call->frame == marker;

		if (by_frame && !call->frame)
			continue;

		u32 group = is_marker || !by_frame ? 0 : builder->frame_groups.items[call->frame];
		struct map_entry *entry = map_entry(
			&rows, pair_key(builder->origin_groups.items[call->origin], group));

		if (!entry->value) {
			entry->value = graph->rows.len;
			vec_push(&graph->rows,
				 (struct row){ call->origin, call->frame, .is_marker = is_marker });
		}
		call->row = entry->value;
		call->next_in_row = graph->rows.items[call->row].first_call;
		graph->rows.items[call->row].first_call = i;
	}
}

/* Finds the recursive calls, and links each call to its leaves, so that weighing need not. */
static void prepare_weighing(struct graph *graph)
{
	const struct profile *profile = graph->profile;
	AUTO_FREE u32 *row_ends = xcalloc(graph->rows.len, sizeof(*row_ends));
	struct call *calls = graph->calls.items;

	for (size_t i = 1; i < graph->calls.len; i++) {
		calls[i].recurs = i < row_ends[calls[i].row];
		row_ends[calls[i].row] = MAX(row_ends[calls[i].row], calls[i].end);
	}
	vec_extend_to(&graph->next_leaf, profile->leaves.len);
	for (size_t i = 1; i < profile->leaves.len; i++) {
		struct call *call =
			&calls[graph->call_of_stack.items[profile->leaves.items[i].stack]];

		graph->next_leaf.items[i] = call->first_leaf;
		call->first_leaf = i;
	}
}

struct graph *graph_new(const struct profile *profile, const struct sort_keys *keys,
			const struct folding *folding)
{
	struct builder builder = { NEW(struct graph, .profile = profile, .keys = *keys,
				       .folder = folder_of(profile, folding)),
				   sort_keys_mask(keys), folding,
				   folding_find_focus(profile, folding) };

	vec_foreach(origin, &profile->origins)
		vec_push(&builder.origin_groups, group_origin(&builder, origin));
	group_frames(&builder);
	map_free(&builder.pairs);
	vec_extend_to(&builder.graph->call_of_stack, profile->stacks.len);
	find_calls(&builder);
	free(builder.is_focus);
	map_free(&builder.children);
	lay_out_calls(&builder);
	vec_free(&builder.found);
	assign_rows(&builder);
	prepare_weighing(builder.graph);
	vec_free(&builder.origin_groups);
	vec_free(&builder.frame_groups);
	vec_free(&builder.frame_labels);
	return builder.graph;
}

void graph_free(struct graph *graph)
{
	folder_free(&graph->folder);
	vec_free(&graph->rows);
	vec_free(&graph->calls);
	vec_free(&graph->call_of_stack);
	vec_free(&graph->next_leaf);
	weights_free(&graph->weights);
	vec_free(&graph->call_states);
	free(graph);
}

/* One pass, from the last call to the first, as the calls are far larger than any cache. */
void graph_weigh(struct graph *graph, const struct selection *selection)
{
	struct call *calls = graph->calls.items;
	struct selection folded = *selection;

	folded.folder = &graph->folder;
	selection_weigh(graph->profile, &folded, &graph->weights);
	vec_foreach(row, &graph->rows)
		row->self = row->total = (struct weight){ 0 };
	for (size_t i = graph->calls.len; i-- > 0;) {
		struct call *call = &calls[i];
		struct row *row = &graph->rows.items[call->row];
		struct weight weight = { 0 };

		for (u32 leaf = call->first_leaf; leaf; leaf = graph->next_leaf.items[leaf])
			weight_add(&weight, graph->weights.of_leaves.items[leaf]);
		call->self = weight;
		weight_add(&row->self, weight);
		for (u32 child = i + 1; child < call->end; child = calls[child].end)
			weight_add(&weight, calls[child].total);
		call->total = weight;
		if (i && !call->recurs)
			weight_add(&row->total, weight);
	}
	graph_weigh_states(graph, selection->metric);
}

const char *call_text(const struct graph *graph, const struct call *call, struct buffer *scratch)
{
	u32 mask = sort_keys_mask(&graph->keys) &
		   (call->frame ? BIT(BY_SRCLINE) | BIT(BY_SRCFILE) : ~FRAME_KEYS);
	const char *name = call->frame ? profile_function(graph->profile, call->frame)->name : "";

	if (!call->origin)
		return "all";
	if (!mask)
		return *name ? name : "all threads";

	AUTO_VEC struct buffer value = { 0 };

	scratch->len = 0;
	buffer_add_text(scratch, name);
	for (size_t i = 0; i < graph->keys.len; i++) {
		if (mask & BIT(graph->keys.items[i])) {
			buffer_add_text(scratch, scratch->len ? " " : "");
			buffer_add_text(scratch, sort_key_text(graph->profile, graph->keys.items[i],
							       call->origin, call->frame, &value));
		}
	}
	return buffer_text(scratch);
}
