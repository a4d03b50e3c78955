#include "util/query/wait_summary.h"

#include "util/base/shorten.h"
#include "util/base/text.h"

#define SEPARATOR " > "

enum {
	MOST_LANDMARKS = 32,
	LONGEST_NAME = 40,
	MOST_SHOWN = 4
};

/* The frames of a stack that are worth showing, from the leaf. */
struct landmarks {
	struct landmark {
		const char *name;
		u32 frame;
		bool inlined;
		bool forks; /* another row has the same landmarks up to this one, which differs */
		bool shown;
	} items[MOST_LANDMARKS];
	size_t len;
};

/* The shared library that a stack ends in, such as the C library; NULL if it ends in no library. */
static const char *last_library(const struct profile *profile, const u32_vec *frames)
{
	const char *dso = profile_function(profile, frames->items[0])->dso;

	return strstr(dso, ".so") ? dso : NULL;
}

/*
 * Of the library that a stack ends in, keeps only the function that was called. That also drops
 * the C library's frames at the root. Frames without names go too.
 */
static struct landmarks landmarks_of(const struct graph *graph, u32 stack)
{
	const struct profile *profile = graph->profile;
	AUTO_VEC u32_vec frames = wait_frames(graph, stack, false);
	const char *library = frames.len ? last_library(profile, &frames) : NULL;
	struct landmarks landmarks = { 0 };
	bool has_left_library = false;

	for (size_t i = 0; i < frames.len && landmarks.len < MOST_LANDMARKS; i++) {
		u32 frame = frames.items[i];
		const struct function *function = profile_function(profile, frame);
		struct landmark landmark = { function->name, frame,
					     profile->frames.items[frame].inlined };
		bool in_library = function->dso == library;

		has_left_library |= !in_library;
		if (!i || (function->named && !in_library))
			landmarks.items[landmarks.len++] = landmark;
		else if (function->named && !has_left_library)
			landmarks.items[0] = landmark;
	}
	return landmarks;
}

static void mark_fork(struct landmarks *own, const struct landmarks *other)
{
	size_t depth = 0;

	while (depth < MIN(own->len, other->len) &&
	       own->items[depth].name == other->items[depth].name)
		depth++;
	if (depth < own->len)
		own->items[depth].forks = true;
}

/* The landmark to show first: the outermost fork, or else the function that called the leaf. */
static size_t anchor_of(const struct landmarks *landmarks)
{
	for (size_t i = landmarks->len; i-- > 1;)
		if (landmarks->items[i].forks)
			return i;
	for (size_t i = 1; i < landmarks->len; i++)
		if (!landmarks->items[i].inlined)
			return i;
	return 0;
}

/* The landmarks, best first: the anchor, the forks and the leaf below it, and then its callers. */
static u32_vec rank(const struct landmarks *landmarks)
{
	size_t anchor = anchor_of(landmarks);
	u32_vec ranked = { 0 };

	for (size_t i = anchor + 1; i-- > 0;)
		if (i == anchor || !i || landmarks->items[i].forks)
			vec_push(&ranked, i);
	for (size_t i = anchor + 1; i < landmarks->len && ranked.len < MOST_SHOWN; i++)
		if (!landmarks->items[i].inlined && strcmp(landmarks->items[i].name, "_start"))
			vec_push(&ranked, i);
	return ranked;
}

/* Returns the columns that it took. */
static size_t add_landmarks(struct landmarks *landmarks, size_t width, struct buffer *out)
{
	size_t longest = MIN(width, LONGEST_NAME), needed = 0, used = 0;

	if (!landmarks->len)
		return 0;

	AUTO_VEC u32_vec ranked = rank(landmarks);

	vec_foreach(index, &ranked) {
		struct landmark *landmark = &landmarks->items[*index];
		size_t more =
			MIN(text_width(landmark->name), longest) + (needed ? strlen(SEPARATOR) : 0);

		landmark->shown = needed + more <= width;
		if (landmark->shown)
			needed += more;
		else if (*index > ranked.items[0])
			break; /* its callers say still less */
	}
	for (size_t i = landmarks->len; i-- > 0;) {
		if (!landmarks->items[i].shown)
			continue;
		if (used)
			used += text_add_clipped(out, SEPARATOR, width);
		used += name_add_shortened(out, landmarks->items[i].name, longest);
	}
	return used;
}

/* Marks the forks against the heaviest rows. */
static struct landmarks landmarks_of_wait(const struct wait_table *table,
					  const struct wait_row *row)
{
	struct landmarks own = landmarks_of(table->graph, row->longest.stack);

	vec_foreach(rival, &table->heaviest) {
		struct landmarks other = landmarks_of(table->graph, *rival);

		mark_fork(&own, &other);
	}
	return own;
}

void summarize_wait(const struct wait_table *table, const struct wait_row *row, size_t width,
		    struct buffer *out)
{
	struct landmarks landmarks = landmarks_of_wait(table, row);

	add_landmarks(&landmarks, width, out);
}

u32 summary_main_frame(const struct wait_table *table, const struct wait_row *row)
{
	struct landmarks landmarks = landmarks_of_wait(table, row);

	return landmarks.items[anchor_of(&landmarks)].frame;
}

void summarize_waker(const struct wait_table *table, const struct wait_row *row,
		     const struct waker_row *waker, size_t width, struct buffer *out)
{
	struct landmarks at = landmarks_of(table->graph, waker->example.stack);
	struct landmarks before = landmarks_of(table->graph, waker->example.before);
	double share = percent(waker->total, row->total);
	AUTO_FREE char *lead = share < 99.5
				       ? xasprintf("%s%.0f%% woken by %s", share < 1 ? "<" : "",
						   MAX(share, 1), waker->name)
				       : xasprintf("woken by %s", waker->name);

	width -= text_add_clipped(out, lead, width);
	if (at.len) {
		width -= text_add_clipped(out, " in ", width);
		width -= add_landmarks(&at, before.len ? width * 2 / 5 : width, out);
	}
	if (before.len) {
		width -= text_add_clipped(out, ", after ", width);
		add_landmarks(&before, width, out);
	}
}
