#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "util/capture/ring.h"
#include "util/format/reader.h"
#include "util/format/record.h"
#include "util/format/window.h"
#include "util/format/writer.h"

#define OPTIONAL_FIELDS                                                                 \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | \
	 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

static struct header *header_with(u64 fields)
{
	struct header *header = header_new();
	struct perf_event_attr attr = { .sample_id_all = 1, .sample_type = fields };

	header_add_id(header, header_add_event(header, &attr, "event"), 1);
	return header;
}

static void write_samples(const struct writer_options *options, size_t count)
{
	u64 fields = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
		     (random_below(~0ULL) & OPTIONAL_FIELDS);
	struct header *header = header_with(fields);
	AUTO(writer_drop) struct writer *writer = writer_new(options, header);
	u64 chain[300];

	for (size_t i = 1; i <= count; i++) {
		for (size_t frame = 0; frame < ARRAY_SIZE(chain); frame++)
			chain[frame] = hash_u64(hash_u64(i + frame));
		sample_write(writer_records(writer),
			     &(struct sample){ header->events.items[0], ~i, i, .id = 1,
					       .chain = { chain, i % ARRAY_SIZE(chain) } });
		if (!random_below(200))
			assert_no_error(writer_flush(writer));
	}
	assert_no_error(writer_finish(writer, 1, count));
}

TEST(what_is_written_is_read)
{
	for (int round = 0; round < 24; round++) {
		AUTO_CLOSE int fd = memfd_create("recording", 0);
		AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
		AUTO(source_drop) struct source *source = NULL;
		size_t count = random_below(1500), seen = 0;
		struct record record;
		struct sample sample;

		write_samples(&(struct writer_options){ fd, path, round % 2, round / 2 % 2 },
			      count);
		assert_no_error(reader_open(path, &source));
		while (source->next(source, &record)) {
			if (record.type != PERF_RECORD_SAMPLE)
				continue;
			seen++;
			assert_true(sample_parse(source->header, &record, &sample));
			assert_true(sample.ip == ~seen &&
				    record_time(source->header, &record) == seen);
			assert_int_equal(sample.chain.len, seen % 300);
			assert_true(!sample.chain.len ||
				    sample.chain.entries[0] == hash_u64(hash_u64(seen)));
		}
		assert_no_error(source->error);
		assert_int_equal(seen, count);
		assert_string_equal(event_name(source->header->events.items[0]), "event");
	}
}

TEST(a_chain_too_long_for_a_record_is_cut_and_marked)
{
	static u64 chain[10000];
	AUTO(header_drop) struct header *header = header_with(PERF_SAMPLE_CALLCHAIN);
	AUTO_VEC struct buffer out = { 0 };
	struct sample sample = { header->events.items[0], .chain = { chain, ARRAY_SIZE(chain) } };

	sample_write(&out, &sample);
	struct record record = record_at(out.items, NULL);

	assert_int_equal(record.size, out.len);
	assert_true(sample_parse(header, &record, &sample) && sample_is_truncated(&sample));
}

TEST(draining_keeps_the_valid_stack_wherever_the_ring_wraps)
{
	enum {
		DUMP = 256,
		WORDS = DUMP / sizeof(u64) + 4
	};
	static struct perf_event_mmap_page control;
	static u64 data[128];
	AUTO(header_drop)
	struct header *header = header_with(PERF_SAMPLE_IP | PERF_SAMPLE_STACK_USER);
	ring_vec rings = {
		&(struct ring){ .control = &control, .data = (u8 *)data, .size = sizeof(data) }, 1
	};

	for (u64 step = 0; step < 500; step++) {
		u64 words[WORDS] = { PERF_RECORD_SAMPLE | (u64)sizeof(words) << 48, step, DUMP },
		    valid = random_below(DUMP + 1);
		struct record record;
		struct sample sample;

		for (size_t i = 3; i < WORDS; i++)
			words[i] = i + 1 < WORDS ? random_below(~0ULL) : valid;
		for (size_t i = 0; i < WORDS; i++, control.data_head += sizeof(u64))
			data[control.data_head / sizeof(u64) % ARRAY_SIZE(data)] = words[i];

		AUTO_FREE struct chunk *chunk = rings_drain(&rings, DUMP).chunk;
		struct window window = { cursor_over(chunk->bytes, chunk->size) };

		assert_true(window_take(&window, &record) == WINDOW_RECORD &&
			    sample_parse(header, &record, &sample));
		assert_true(sample.ip == step && sample.stack_size == valid &&
			    record.size < valid + 40);
		assert_true(!valid || !memcmp(sample.stack, words + 3, valid));
		assert_true(window_take(&window, &record) == WINDOW_RECORD &&
			    record.type == RECORD_FINISHED_ROUND);
		assert_int_equal(control.data_tail, control.data_head);
	}
}
