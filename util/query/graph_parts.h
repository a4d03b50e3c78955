/* What graph.c, rows.c and calls.c know of each other. */
#pragma once

#include "util/query/graph.h"

#define FRAME_KEYS (BIT(BY_DSO) | BIT(BY_SYM) | BIT(BY_SRCLINE) | BIT(BY_SRCFILE))

/* Whatever the keys, [truncated] shares no row. Without FRAME_KEYS, every frame is in group 0. */
#define MARKER_GROUP UINT32_MAX

/* Some of a location's frames. The outermost is the last. */
struct frame_range {
	u32 first, count;
};

/* The frames that a stack adds to its parent's. `has_callers` is whether that shows any. */
static inline struct frame_range graph_frames_of(const struct graph *graph,
						 const struct stack *stack, bool has_callers)
{
	const struct location *location = &graph->profile->locations.items[stack->location];
	const struct frame *frames = &graph->profile->frames.items[location->first_frame];
	u32 count = location->frame_count;

	if (graph->is_focus && !has_callers) {
		while (count && !graph->is_focus[frames[count - 1].function])
			count--;
	} else if (folder_folds(&graph->folder, stack)) {
		count = 0;
	}
	if (graph->folds_inlines && count)
		return (struct frame_range){ location_outer_frame(location), 1 };
	return (struct frame_range){ location->first_frame, count };
}

/* The row that a frame was last found to be in. An array by frame saves most look-ups. */
struct known_row {
	u32 origin_group, row;
};

/* Frame 0 stands for the origin itself. */
static inline u32 graph_row_of(const struct graph *graph, struct known_row *known, u32 origin_group,
			       u32 frame)
{
	if (UNLIKELY(known[frame].origin_group != origin_group)) {
		u64 key = pair_key(origin_group, graph->frame_groups.items[frame]);

		known[frame] =
			(struct known_row){ origin_group, map_get(&graph->row_of_groups, key) };
	}
	return known[frame].row;
}

void rows_build(struct graph *graph);
void rows_weigh(struct graph *graph);

void calls_build(struct graph *graph, bool folds_recursion);
void calls_weigh(struct graph *graph);
