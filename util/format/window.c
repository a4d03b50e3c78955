#include "util/format/window.h"

#include "util/format/record.h"

enum {
	CHUNK_SIZE = 512 << 10,
	LEAST_SPACE = 16 << 10,
	LOOKAHEAD = 6
};
#define MAX_PAYLOAD (4ULL << 30)

/* Two types are followed by data that their size does not count. */
static u64 payload_size(const struct record *record)
{
	struct cursor body = record_body(record);

	if (record->type == RECORD_TRACING_DATA)
		return record->size <= BARE_TRACING_RECORD ? cursor_u32(&body) : 0;
	return record->type == RECORD_AUXTRACE ? cursor_u64(&body) : 0;
}

enum window_result window_take(struct window *window, struct record *record)
{
	if (window->unread.left < sizeof(struct perf_event_header))
		return WINDOW_NEEDS_MORE;
	*record = record_at(window->unread.at, window->chunk);
	if (record->size < sizeof(struct perf_event_header) || !record->type)
		return WINDOW_DAMAGED;
	if (record->size > window->unread.left)
		return WINDOW_NEEDS_MORE;

	u64 payload = payload_size(record);

	if (payload > MAX_PAYLOAD)
		return WINDOW_DAMAGED;
	record->size += payload;
	if (record->size > window->unread.left)
		return WINDOW_NEEDS_MORE;
	cursor_take(&window->unread, record->size);
	/* Each header tells where the next is, so unaided they would be fetched one at a time. */
	if (window->unread.left > LOOKAHEAD * record->size)
		prefetch(window->unread.at + (LOOKAHEAD - 1) * record->size,
			 MIN(record->size, 512));
	window->offset += record->size;
	return WINDOW_RECORD;
}

u8 *window_space(struct window *window, size_t *size)
{
	struct chunk *chunk = window->chunk;

	if (!chunk || chunk->capacity - chunk->size < LEAST_SPACE) {
		chunk = chunk_new(CHUNK_SIZE + 2 * window->unread.left);
		chunk->size = window->unread.left;
		cursor_copy(&window->unread, chunk->bytes, chunk->size);
		window->unread = cursor_over(chunk->bytes, chunk->size);
		chunk_release(EXCHANGE(window->chunk, chunk));
	}
	*size = chunk->capacity - chunk->size;
	return chunk->bytes + chunk->size;
}

void window_filled(struct window *window, size_t size)
{
	window->chunk->size += size;
	window->unread.left += size;
}
