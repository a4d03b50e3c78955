/*
 * A recent kernel can defer the user part of a call chain until the thread returns to user mode.
 * The sample's chain then ends in a marker and a cookie, and a later record with that cookie has
 * the frames. This stage holds such samples back until it can complete them.
 */
#include "util/format/record.h"
#include "util/format/window.h"
#include "util/pipeline/stages.h"

#define CONTEXT_USER_DEFERRED ((u64)-640)

enum {
	RECORD_CALLCHAIN_DEFERRED = 22,
	ATTR_FLAGS_AT = 40,
	ATTR_DEFERS_CALLCHAIN = 38
};

struct joiner {
	struct source source;
	struct source *input;
	struct map waiting; /* by tid: a buffer of samples */
	struct buffer joined;
	struct window unsent; /* of `joined` */
	bool ended;
};

static bool is_deferred(const struct sample *sample)
{
	return sample->chain.len >= 2 &&
	       sample->chain.entries[sample->chain.len - 2] == CONTEXT_USER_DEFERRED;
}

/* Completes each waiting sample: with `frames` if it has the cookie, else as truncated. */
static void release(struct joiner *joiner, struct buffer *waiting, u64 cookie, struct chain frames)
{
	AUTO_VEC struct buffer chain = { 0 };
	struct record record;
	struct sample sample;

	for (struct window all = { cursor_over(waiting->items, waiting->len) };
	     window_take(&all, &record) == WINDOW_RECORD;) {
		if (!sample_parse(joiner->source.header, &record, &sample) || !is_deferred(&sample))
			continue;
		chain.len = 0;
		buffer_add(&chain, sample.chain.entries, (sample.chain.len - 2) * sizeof(u64));
		buffer_add_u64(&chain, PERF_CONTEXT_USER);
		if (sample.chain.entries[sample.chain.len - 1] == cookie)
			buffer_add(&chain, frames.entries, frames.len * sizeof(u64));
		sample.chain = (struct chain){ (const unaligned_u64 *)chain.items,
					       chain.len / sizeof(u64) };
		sample.dump_span.end = sample.dump_span.start; /* any dump stays */
		sample_write_unwound(&joiner->joined, &record, &sample);
	}
	vec_free(waiting);
	free(waiting);
}

/* Whether the record has been held back, or used up. */
static bool take(struct joiner *joiner, const struct record *record)
{
	struct sample sample;

	if (!sample_parse(joiner->source.header, record, &sample))
		return false;

	struct buffer *waiting = map_get_pointer(&joiner->waiting, (u32)sample.tid);

	if (record->type == RECORD_CALLCHAIN_DEFERRED) {
		struct cursor in = record_body(record);
		u64 cookie = cursor_u64(&in), count = cursor_u64(&in);
		const unaligned_u64 *frames = cursor_take_array(&in, count, sizeof(u64));

		map_remove(&joiner->waiting, (u32)sample.tid);
		if (waiting)
			release(joiner, waiting, cookie,
				(struct chain){ frames, frames ? count : 0 });
		return true;
	}
	if (!is_deferred(&sample))
		return false;
	if (!waiting) {
		waiting = xcalloc(1, sizeof(*waiting));
		map_entry(&joiner->waiting, (u32)sample.tid)->pointer = waiting;
	}
	buffer_add(waiting, record->bytes, record->size);
	return true;
}

static void release_all(struct joiner *joiner)
{
	map_foreach(entry, &joiner->waiting)
		release(joiner, entry->pointer, 0, (struct chain){ 0 });
	map_free(&joiner->waiting);
}

/* Our headers may be too old to name the flag. */
static bool defers(const struct header *header)
{
	if (!header->events.len)
		return false;

	const u8 *attr = (const u8 *)&header->events.items[0]->attr;
	u64 flags = *(const unaligned_u64 *)(attr + ATTR_FLAGS_AT);

	return flags & BIT(ATTR_DEFERS_CALLCHAIN);
}

static bool joiner_next(struct source *source, struct record *record)
{
	struct joiner *joiner = CONTAINER_OF(source, struct joiner, source);

	while (!joiner->unsent.unread.left ||
	       window_take(&joiner->unsent, record) != WINDOW_RECORD) {
		if (joiner->ended) {
			source->error = TAKE(joiner->input->error);
			return false;
		}
		joiner->joined.len = 0;
		joiner->ended = !joiner->input->next(joiner->input, record);
		if (joiner->ended)
			release_all(joiner);
		else if (!defers(source->header) || !take(joiner, record))
			return true;
		joiner->unsent.unread = cursor_over(joiner->joined.items, joiner->joined.len);
	}
	return true;
}

static void joiner_close(struct source *source)
{
	struct joiner *joiner = CONTAINER_OF(source, struct joiner, source);

	release_all(joiner);
	vec_free(&joiner->joined);
	source_free(joiner->input);
	free(joiner);
}

struct source *join_deferred_chains(struct source *ordered)
{
	struct joiner *joiner =
		NEW(struct joiner, .input = ordered,
		    .source = { joiner_next, joiner_close, ordered->name, ordered->header, NULL });

	return &joiner->source;
}
