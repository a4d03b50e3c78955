#include "tests/unit/unit.h"

#include "util/format/record.h"
#include "util/format/window.h"
#include "util/pipeline/stages.h"

/* Gives the records in a buffer, as a capture would: from a chunk that it soon lets go of. */
struct replay {
	struct source source;
	struct window window;
	size_t given;
};

static bool replay_next(struct source *source, struct record *record)
{
	struct replay *replay = CONTAINER_OF(source, struct replay, source);

	if (window_take(&replay->window, record) != WINDOW_RECORD) {
		chunk_release(TAKE(replay->window.chunk));
		return false;
	}
	replay->given++;
	return true;
}

static void replay_close(struct source *source)
{
	chunk_release(CONTAINER_OF(source, struct replay, source)->window.chunk);
}

static struct source *ordered(struct replay *replay, struct header *header, struct buffer *records)
{
	struct chunk *chunk = chunk_from(records);

	*replay = (struct replay){ { replay_next, replay_close, "replay", header },
				   { cursor_over(chunk->bytes, chunk->size), chunk } };
	return order_by_time(&replay->source);
}

static struct header *timed_header(void)
{
	struct header *header = header_new();
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME,
					.sample_id_all = 1 };

	header_add_event(header, &attr, "event");
	return header;
}

/* Its ip says where it was in the input. */
static void add_sample(struct buffer *records, const struct header *header, u64 time)
{
	sample_write(records,
		     &(struct sample){ header->events.items[0], .ip = records->len, .time = time });
}

static void add_round(struct buffer *records)
{
	buffer_add(records, finished_round().bytes, finished_round().size);
}

/* Empties each CPU's ring in turn while time goes on, so one round overlaps the next. */
static size_t add_rounds(struct buffer *records, const struct header *header, size_t rounds)
{
	u64 next_on_cpu[5] = { 1, 1, 1, 1, 1 }, now = 1;
	size_t count = 0;

	while (rounds--) {
		for (size_t cpu = 0; cpu < ARRAY_SIZE(next_on_cpu); cpu++) {
			now += random_below(20);
			for (; next_on_cpu[cpu] < now;
			     next_on_cpu[cpu] += random_below(15), count++)
				add_sample(records, header, next_on_cpu[cpu]);
		}
		add_round(records);
	}
	return count;
}

TEST(records_come_out_by_time_and_then_in_their_first_order)
{
	AUTO(header_drop) struct header *header = timed_header();
	AUTO_VEC struct buffer records = { 0 };
	size_t samples = add_rounds(&records, header, 300), rounds = 0;
	struct replay replay;
	AUTO(source_drop) struct source *source = ordered(&replay, header, &records);
	struct sample last = { 0 }, sample;

	for (struct record record; source->next(source, &record);) {
		if (record.type == RECORD_FINISHED_ROUND) {
			rounds++;
			continue;
		}
		assert_true(sample_parse(header, &record, &sample));
		assert_true(sample.time > last.time ||
			    (sample.time == last.time && sample.ip > last.ip));
		last = sample;
		samples--;
	}
	assert_int_equal(samples, 0);
	assert_int_equal(rounds, 300);
}

TEST(a_record_is_held_until_the_round_after_its_own_has_ended)
{
	AUTO(header_drop) struct header *header = timed_header();
	AUTO_VEC struct buffer records = { 0 };
	struct replay replay;
	struct record record;

	for (u64 time = 1; time <= 10; time++) {
		add_sample(&records, header, time);
		add_round(&records);
	}

	AUTO(source_drop) struct source *source = ordered(&replay, header, &records);

	while (source->next(source, &record)) {
		u64 time = record_time(header, &record);

		if (record.type == PERF_RECORD_SAMPLE)
			assert_int_equal(replay.given, MIN(2 * (time + 1), 20));
	}
}

TEST(a_record_without_a_time_goes_before_those_that_are_held)
{
	AUTO(header_drop) struct header *header = timed_header();
	AUTO_VEC struct buffer records = { 0 };
	struct replay replay;
	struct record record;

	add_sample(&records, header, 5);
	comm_record_write(&records, header, &(struct comm_record){ 1, 1, "name" });

	AUTO(source_drop) struct source *source = ordered(&replay, header, &records);

	assert_true(source->next(source, &record));
	assert_int_equal(record.type, PERF_RECORD_COMM);
	assert_true(source->next(source, &record));
	assert_int_equal(record.type, PERF_RECORD_SAMPLE);
	assert_false(source->next(source, &record));
}
