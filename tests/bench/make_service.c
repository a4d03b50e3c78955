/*
 * make-service RECORDING COUNT OUTPUT: writes a compressed recording of COUNT samples, as if from a
 * busy service with 16 threads at the default rate. Each thread goes round and round the samples of
 * a real recording of one process, from a place of its own.
 */
#include <fcntl.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/format/reader.h"
#include "util/format/record.h"
#include "util/format/writer.h"

#define PERIOD (NSEC_PER_SEC / 999)
#define JITTER 4096 /* nanoseconds */
#define ROUND (100 * NSEC_PER_MSEC)

enum {
	THREADS = 16,
	FIRST_TID = 1 << 22 /* above any real one */
};

struct worker {
	size_t next; /* sample */
	u64 time;
};

struct service {
	VEC(struct sample) samples;
	struct worker workers[THREADS];
	struct buffer *out;
	u64 start, written;
};

/* The samples point into the file, which stays mapped. */
static void load(struct service *service, struct source *file)
{
	struct record record;
	struct sample sample;

	while (file->next(file, &record) && sample_parse(file->header, &record, &sample)) {
		if (record.type == PERF_RECORD_SAMPLE && !event_is_waker(sample.event))
			vec_push(&service->samples, sample);
		if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2 ||
		    record.type == PERF_RECORD_COMM)
			buffer_add(service->out, record.bytes, record.size);
		service->start = MAX(service->start, sample.time);
	}
}

static void start_workers(struct service *service, const struct header *header)
{
	for (int i = 0; i < THREADS; i++) {
		AUTO_FREE char *name = xasprintf("worker-%d", i);

		service->workers[i] =
			(struct worker){ service->samples.len * i / THREADS, service->start };
		comm_record_write(service->out, header,
				  &(struct comm_record){ service->samples.items[0].pid,
							 FIRST_TID + i, name,
							 .time = service->start });
	}
}

static void run_worker(struct service *service, int index, u64 until)
{
	struct worker *worker = &service->workers[index];

	for (;; service->written++) {
		struct sample sample = service->samples.items[worker->next % service->samples.len];

		if (!event_is_wait(sample.event))
			sample.period = PERIOD;
		if (worker->time + sample.period + JITTER > until)
			return;
		worker->time += sample.period;
		worker->next++;
		sample.time = worker->time + hash_u64(service->written) % JITTER;
		sample.tid = FIRST_TID + index;
		sample.cpu = index;
		sample_write(service->out, &sample);
	}
}

static struct error *make_service(const char *input, u64 count, const char *output)
{
	AUTO_CLOSE int fd = open(output, O_RDWR | O_CREAT | O_TRUNC, 0600);
	AUTO(source_drop) struct source *file = NULL;

	if (fd < 0)
		return error_errno("cannot create %s", output);
	TRY(reader_open(input, &file));

	AUTO(writer_drop)
	struct writer *writer = writer_new(&(struct writer_options){ fd, output, .zstd_level = 1 },
					   header_clone(file->header));
	struct service service = { .out = writer_records(writer) };

	load(&service, file);
	if (!service.samples.len)
		return error_new("%s has no samples", input);
	start_workers(&service, file->header);

	u64 now = service.start;

	while (service.written < count) {
		now += ROUND;
		for (int i = 0; i < THREADS; i++)
			run_worker(&service, i, now);
		record_end(service.out, record_begin(service.out, RECORD_FINISHED_ROUND, 0), NULL);
		TRY(writer_flush(writer));
	}
	vec_free(&service.samples);
	return writer_finish(writer, service.start, now);
}

int main(int argc, char **argv)
{
	u64 count;

	if (argc != 4 || !text_to_u64(argv[2], &count))
		return log_error(error_usage("usage: make-service RECORDING COUNT OUTPUT"));
	return log_error(make_service(argv[1], count, argv[3]));
}
