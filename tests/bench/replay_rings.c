/*
 * replay-rings RECORDING: how many samples a second the recorder sustains on a machine of 256 CPUs.
 * Synthetic rings are filled with the stack dumps of a `--call-graph raw` recording. Draining and
 * the rest run on a thread each in the recorder, so the slower of the two sets the rate.
 */
#include <fcntl.h>

#include "util/base/log.h"
#include "util/capture/ring.h"
#include "util/format/reader.h"
#include "util/format/window.h"
#include "util/record/recorder.h"

enum {
	CPUS = 256,
	RING_SIZE = 512 << 10,
	ROUNDS = 400,
	SAMPLES_A_ROUND = 4
};

struct replay {
	struct source source;
	struct buffer setup; /* the records that are not samples */
	VEC(struct record) samples;
	size_t next_sample, rounds;
	ring_vec rings;
	struct window window;
	u64 time, filling, draining; /* the last two in CPU nanoseconds */
};

static u32 dump_size(const struct replay *replay)
{
	return replay->source.header->events.items[0]->attr.sample_stack_user;
}

/* Writes a sample as the kernel does, with room for the whole dump. */
static void fill(struct replay *replay, struct ring *ring)
{
	const struct record *record =
		&replay->samples.items[replay->next_sample++ % replay->samples.len];
	u8 *to = (u8 *)ring->data + ring->control->data_head;
	struct sample sample;

	sample_parse(replay->source.header, record, &sample);
	size_t stack_at = sample.stack - record->bytes;
	u16 size = stack_at + dump_size(replay) + sizeof(u64);
	unaligned_u64 *words = memcpy(to, record->bytes, stack_at + sample.stack_size);

	memcpy(to + offsetof(struct perf_event_header, size), &size, sizeof(size));
	words[3] = ++replay->time; /* after the header, ip and tid */
	words[stack_at / sizeof(u64) - 1] = dump_size(replay);
	words[size / sizeof(u64) - 1] = sample.stack_size;
	ring->control->data_head += size;
}

static bool replay_next(struct source *source, struct record *record)
{
	struct replay *replay = CONTAINER_OF(source, struct replay, source);

	while (window_take(&replay->window, record) != WINDOW_RECORD) {
		chunk_release(TAKE(replay->window.chunk));
		if (replay->rounds++ == ROUNDS)
			return false;

		u64 start = clock_now(CLOCK_THREAD_CPUTIME_ID);

		vec_foreach(ring, &replay->rings)
			ring->control->data_head = ring->control->data_tail = 0;
		for (size_t i = 0; i < SAMPLES_A_ROUND * CPUS; i++)
			fill(replay, &replay->rings.items[i % CPUS]);

		u64 filled = clock_now(CLOCK_THREAD_CPUTIME_ID);
		struct chunk *chunk = rings_drain(&replay->rings, dump_size(replay)).chunk;

		replay->filling += filled - start;
		replay->draining += clock_now(CLOCK_THREAD_CPUTIME_ID) - filled;
		replay->window = (struct window){ cursor_over(chunk->bytes, chunk->size), chunk };
	}
	return true;
}

static void replay_close(struct source *source)
{
}

static void load(struct replay *replay, struct source *file)
{
	struct record record;
	struct sample sample;

	while (file->next(file, &record) && sample_parse(file->header, &record, &sample)) {
		if (record.type == PERF_RECORD_SAMPLE && sample.stack_size)
			vec_push(&replay->samples, record);
		if (record.type == PERF_RECORD_MMAP2 || record.type == PERF_RECORD_COMM ||
		    record.type == PERF_RECORD_FORK)
			buffer_add(&replay->setup, record.bytes, record.size);
		replay->time = MAX(replay->time, sample.time);
	}
	replay->window.unread = cursor_over(replay->setup.items, replay->setup.len);
	for (int cpu = 0; cpu < CPUS; cpu++)
		vec_push(&replay->rings,
			 (struct ring){ -1, cpu, xcalloc(1, sizeof(struct perf_event_mmap_page)),
					xcalloc(1, RING_SIZE), RING_SIZE });
}

int main(int argc, char **argv)
{
	static struct replay replay;
	struct recorder_options options = { { open("/dev/null", O_WRONLY), "/dev/null" }, true };
	struct recorder_totals totals;
	struct source *file;

	if (log_error(reader_open(argc > 1 ? argv[1] : "perf.data", &file)))
		return 1;
	replay.source =
		(struct source){ replay_next, replay_close, "the rings", file->header, NULL };
	load(&replay, file);
	rings_reuse_memory();

	u64 start = clock_now(CLOCK_THREAD_CPUTIME_ID);

	if (log_error(recorder_run(
		    pipeline_new(&replay.source, &(struct pipeline_options){ .unwind = true }),
		    &options, &totals)))
		return 1;

	u64 rest = clock_now(CLOCK_THREAD_CPUTIME_ID) - start - replay.filling - replay.draining;

	printf("%llu drained and %llu unwound a second\n",
	       totals.samples * NSEC_PER_SEC / replay.draining,
	       totals.samples * NSEC_PER_SEC / rest);
	return 0;
}
