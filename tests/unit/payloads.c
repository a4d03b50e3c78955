#include "tests/unit/unit.h"
#include "util/bpf/payload.h"
#include "util/capture/ring.h"
#include "util/format/window.h"

static struct perf_event_mmap_page control;
static u64 data[64];

/* Writes a record of two words, as the kernel would. */
static void put(u32 type, u64 first, u64 second)
{
	const u64 words[] = { type | 3 * sizeof(u64) << 48, first, second };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++, control.data_head += sizeof(u64))
		data[control.data_head / sizeof(u64) % ARRAY_SIZE(data)] = words[i];
}

/* Drains the ring. Each payload must hold its sample's number. Returns how many there were. */
static size_t drain_and_check(void)
{
	struct ring ring = { .control = &control,
			     .data = (u8 *)data,
			     .size = sizeof(data),
			     .payload_offset = sizeof(struct perf_event_header) };
	AUTO_FREE struct chunk *chunk = rings_drain(&(ring_vec){ &ring, 1 }, 0).chunk;
	struct window window = { .unread = cursor_over(chunk->bytes, chunk->size), .chunk = chunk };
	struct record record;
	size_t count = 0;

	while (window_take(&window, &record) == WINDOW_RECORD) {
		struct payloads rest = payloads_of(&record);
		struct cursor sample = record_body(&record), body;
		u64 number = cursor_u64(&sample);

		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		for (; payloads_next(&rest, PAYLOAD_STACK_PAGE, &body); count++)
			assert_int_equal(cursor_u64(&body), number);
	}
	return count;
}

TEST(a_payload_reaches_only_its_own_sample_whatever_is_lost_and_whenever_the_ring_is_read)
{
	const u64 size_and_kind = (u64)PAYLOAD_STACK_PAGE << 32 | (sizeof(u32) + sizeof(u64));
	size_t expected = 0, found = 0;

	for (u64 number = 1; number < 2000; number++) {
		size_t count = random_below(4);
		bool is_lost = !random_below(4);

		for (size_t i = 0; i < count; i++) {
			put(PERF_RECORD_SAMPLE, size_and_kind, number);
			if (random_below(2))
				found += drain_and_check();
		}
		put(is_lost ? PERF_RECORD_LOST : PERF_RECORD_SAMPLE, number, 0);
		expected += is_lost ? 0 : count;
		if (number % 3 == 0)
			found += drain_and_check();
	}
	assert_int_equal(found + drain_and_check(), expected);
	assert_int_equal(control.data_tail, control.data_head);
}
