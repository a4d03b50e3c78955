#include "util/query/graph.h"

#include "util/base/text.h"
#include "util/query/graph_parts.h"

struct builder {
	struct graph *graph;
	u32 mask;
	struct map pairs;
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
	u32 mask = builder->mask, marker = profile->locations.items[LOCATION_TRUNCATED].first_frame;

	for (size_t i = 1; i < profile->functions.len; i++) {
		const struct function *function = &profile->functions.items[i];
		u32 dso =
			number_tuple(builder, 0, mask & BIT(BY_DSO) ? (uintptr_t)function->dso : 1);

		functions[i].name = number_tuple(builder, dso, (uintptr_t)function->name);
		functions[i].group = mask & BIT(BY_SYM) ? functions[i].name : dso;
	}
	vec_extend_to(&builder->graph->frame_groups, profile->frames.len);
	vec_extend_to(&builder->graph->frame_labels, profile->frames.len);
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
		if (mask & FRAME_KEYS)
			builder->graph->frame_groups.items[i] = i == marker ? MARKER_GROUP : group;
		builder->graph->frame_labels.items[i] = label;
	}
}

struct graph *graph_new_without_calls(const struct profile *profile, const struct sort_keys *keys,
				      const struct folding *folding)
{
	struct graph *graph =
		NEW(struct graph, .profile = profile, .keys = *keys,
		    .folder = folder_of(profile, folding), .folds_inlines = folding->inlines,
		    .is_focus = folding_find_focus(profile, folding));
	struct builder builder = { graph, sort_keys_mask(keys) };

	vec_foreach(origin, &profile->origins)
		vec_push(&graph->origin_groups, group_origin(&builder, origin));
	group_frames(&builder);
	map_free(&builder.pairs);
	rows_build(graph);
	return graph;
}

struct graph *graph_new(const struct profile *profile, const struct sort_keys *keys,
			const struct folding *folding)
{
	struct graph *graph = graph_new_without_calls(profile, keys, folding);

	calls_build(graph, folding->recursion);
	return graph;
}

void graph_free(struct graph *graph)
{
	weights_free(&graph->weights);
	folder_free(&graph->folder);
	free(graph->is_focus);
	vec_free(&graph->origin_groups);
	vec_free(&graph->frame_groups);
	vec_free(&graph->frame_labels);
	vec_free(&graph->rows);
	map_free(&graph->row_of_groups);
	vec_free(&graph->runs);
	vec_free(&graph->calls);
	vec_free(&graph->call_of_stack);
	vec_free(&graph->next_in_row);
	map_free(&graph->origin_of_call);
	vec_free(&graph->leaves);
	vec_free(&graph->leaves_before);
	vec_free(&graph->sums);
	vec_free(&graph->state_sums);
	free(graph);
}

void graph_weigh(struct graph *graph, const struct selection *selection)
{
	struct selection folded = *selection;

	folded.folder = &graph->folder;
	selection_weigh(graph->profile, &folded, &graph->weights);
	graph->has_states = selection->metric && metric_has_waits(selection->metric);
	rows_weigh(graph);
	calls_weigh(graph);
}

static const char *text_of(const struct graph *graph, u32 call, bool is_brief,
			   struct buffer *scratch)
{
	u32 frame = graph->calls.items[call].frame;
	u32 mask = sort_keys_mask(&graph->keys) &
		   (frame ? BIT(BY_SRCLINE) | BIT(BY_SRCFILE) : ~FRAME_KEYS);
	const char *name = frame ? profile_function(graph->profile, frame)->name : "";

	if (!call)
		return "all";
	if (!mask)
		return *name ? name : "all threads";

	AUTO_VEC struct buffer value = { 0 };
	u32 origin = map_get(&graph->origin_of_call, call);

	scratch->len = 0;
	buffer_add_text(scratch, name);
	for (size_t i = 0; i < graph->keys.len; i++) {
		enum sort_key key = graph->keys.items[i];

		if (!(mask & BIT(key)))
			continue;
		buffer_add_text(scratch, scratch->len ? " " : "");
		buffer_add_text(scratch, is_brief && key == BY_CMDLINE
						 ? origin_brief(graph->profile, origin)
						 : sort_key_text(graph->profile, key, origin, frame,
								 &value));
	}
	return buffer_text(scratch);
}

const char *call_text(const struct graph *graph, u32 call, struct buffer *scratch)
{
	return text_of(graph, call, false, scratch);
}

const char *call_caption(const struct graph *graph, u32 call, struct buffer *scratch)
{
	return text_of(graph, call, true, scratch);
}
