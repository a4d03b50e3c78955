/* Cuts records out of bytes that are all in memory, or that arrive a piece at a time. */
#pragma once

#include "util/base/cursor.h"
#include "util/format/source.h"

struct window {
	struct cursor unread;
	struct chunk *chunk; /* holds `unread`, unless that is mapped */
	u64 offset;          /* of `unread` in its file or stream */
};

/*
 * The size of perf's TRACING_DATA record, padding included; the data comes after the record.
 * simpleperf's record is larger, because the data is inside it.
 */
enum {
	BARE_TRACING_RECORD = 16
};

enum window_result {
	WINDOW_RECORD,
	WINDOW_NEEDS_MORE,
	WINDOW_DAMAGED
};

enum window_result window_take(struct window *window, struct record *record);
/* Space to put more bytes in; then say how many came. */
NEVER_NULL u8 *window_space(struct window *window, size_t *size);
void window_filled(struct window *window, size_t size);
