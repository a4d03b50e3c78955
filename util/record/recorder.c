#include "util/record/recorder.h"

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/locate.h"
#include "util/format/reader.h"
#include "util/pipeline/off_cpu.h"
#include "util/record/build_ids.h"

#define FLUSH_INTERVAL (300 * NSEC_PER_MSEC)
#define FLUSH_SIZE (1 << 20)

struct event_weights {
	u64 all, truncated;
};

struct recorder {
	const struct recorder_options *options;
	struct recorder_totals *totals;
	struct pipeline *pipeline;
	struct writer *writer; /* made once the input's header is complete */
	struct buffer *records;
	size_t event_count, ids_copied;
	struct build_ids build_ids;
	struct off_cpu off_cpu;
	VEC(struct event_weights) weights;
	u64 first_time, last_time;
	u64 next_flush;
};

static void recorder_free(struct recorder *recorder)
{
	writer_drop(&recorder->writer);
	build_ids_free(&recorder->build_ids);
	off_cpu_free(&recorder->off_cpu);
	vec_free(&recorder->weights);
}

static void start_writing(struct recorder *recorder)
{
	const struct header *input = recorder->pipeline->header;
	struct header *header = header_clone(input);

	vec_foreach(event, &header->events) {
		struct perf_event_attr *attr = &(*event)->attr;

		if (!recorder->pipeline->options.unwind || recorder->pipeline->options.keep_dumps ||
		    !event_has_stack_dumps(*event))
			continue;
		attr->sample_type &= ~(u64)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
		attr->sample_regs_user = attr->sample_stack_user = attr->exclude_callchain_user = 0;
		attr->sample_max_stack = MAX_FRAMES;
	}
	if (recorder->options->off_cpu) {
		recorder->off_cpu =
			(struct off_cpu){ vec_last(&input->events), vec_last(&header->events) };
		off_cpu_convert(&recorder->off_cpu.written->attr);
	}
	recorder->event_count = header->events.len;
	vec_extend_to(&recorder->weights, header->events.len);
	recorder->writer = writer_new(&recorder->options->output, header);
	recorder->records = writer_records(recorder->writer);
}

static void write_build_ids(struct recorder *recorder, bool final)
{
	const struct header *input = recorder->pipeline->header;
	AUTO_VEC build_id_entry_vec entries = { 0 };

	for (size_t *i = &recorder->ids_copied; *i < input->build_ids.len; ++*i)
		if (build_ids_is_new(&recorder->build_ids, &input->build_ids.items[*i]))
			vec_push(&entries, input->build_ids.items[*i]);
	if (recorder->options->list_build_ids)
		build_ids_collect(&recorder->build_ids, final, &entries);
	vec_foreach(entry, &entries)
		writer_add_build_id(recorder->writer, entry);
}

static void count_sample(struct recorder *recorder, const struct sample *sample)
{
	struct event_weights *weights = &recorder->weights.items[sample->event->index];

	recorder->totals->samples++;
	weights->all += sample->period;
	if (sample_is_truncated(sample)) {
		recorder->totals->truncated++;
		weights->truncated += sample->period;
	}
	recorder->first_time = MIN(recorder->first_time ?: ~0ULL, sample->time);
	recorder->last_time = MAX(recorder->last_time, sample->time);
}

static void write_wait(struct recorder *recorder, const struct sample *wait)
{
	count_sample(recorder, wait);
	recorder->first_time = MIN(recorder->first_time, wait->time - wait->period);
	sample_write(recorder->records, wait);
}

static void write_item(struct recorder *recorder, const struct item *item)
{
	const struct record *record = &item->record;
	struct sample wait;

	if (record->type == PERF_RECORD_SAMPLE) {
		build_ids_note_sample(&recorder->build_ids, item);
		/* A reader of a pipe needs the id before the sample. */
		if (recorder->build_ids.has_news ||
		    recorder->ids_copied < recorder->pipeline->header->build_ids.len)
			write_build_ids(recorder, false);
	}
	if (recorder->options->off_cpu && off_cpu_follow(&recorder->off_cpu, item, &wait)) {
		if (wait.event)
			write_wait(recorder, &wait);
		return;
	}
	if (record->type == PERF_RECORD_SAMPLE)
		count_sample(recorder, &item->sample);
	if (record->type == PERF_RECORD_SAMPLE && item->unwound)
		sample_write_unwound(recorder->records, record, &item->sample);
	else
		buffer_add(recorder->records, record->bytes, record->size);
}

static struct error *flush(struct recorder *recorder)
{
	size_t start = record_begin(recorder->records, RECORD_FINISHED_ROUND, 0);

	/* The records are in order already; a round lets the next reader see that and move on. */
	record_end(recorder->records, start, NULL);
	recorder->next_flush = clock_now(CLOCK_MONOTONIC) + FLUSH_INTERVAL;
	TRY(writer_flush(recorder->writer));
	recorder->totals->bytes = writer_size(recorder->writer);
	return NULL;
}

static struct error *copy_items(struct recorder *recorder)
{
	struct pipeline *pipeline = recorder->pipeline;
	struct item item;

	while (pipeline_next(pipeline, &item)) {
		if (reader_absorbs(item.record.type))
			continue;
		if (!recorder->writer)
			start_writing(recorder);
		if (pipeline->header->events.len != recorder->event_count)
			return error_new(
				"%s adds an event after its first records, which cannot be copied",
				pipeline->source->name);
		if (item.record.type != RECORD_FINISHED_ROUND)
			write_item(recorder, &item);
		if (recorder->records->len >= FLUSH_SIZE || !recorder->next_flush ||
		    (item.record.type == RECORD_FINISHED_ROUND &&
		     clock_now(CLOCK_MONOTONIC) >= recorder->next_flush))
			TRY(flush(recorder));
	}
	return pipeline_end(pipeline);
}

/* Stacks through a binary that could not be opened are cut for good, so say it now. */
static void warn_of_missing_code(const struct recorder *recorder)
{
	vec_foreach(each, &recorder->pipeline->machines->binaries->all) {
		struct binary *binary = *each;

		if (!binary->cfi || binary->key.kind != BINARY_FILE || locate(binary, NEED_CODE))
			continue;
		recorder->totals->lacked_code = true;
		log_warning(search_explain(binary,
					   error_new("stacks stop at %s, which could not be opened",
						     binary->key.path)));
	}
}

/* --time takes its shares of this span, which must hold any unsampled time that reports show. */
static void widen_span(struct recorder *recorder)
{
	const struct coverage *coverage = &recorder->pipeline->coverage;

	if (coverage_unsampled_percent(coverage) < LEAST_UNSAMPLED_PERCENT)
		return;
	recorder->first_time = MIN(recorder->first_time ?: ~0ULL, coverage->unsampled.from);
	recorder->last_time = MAX(recorder->last_time, coverage->unsampled.until);
}

static void sum_up(const struct recorder *recorder)
{
	const struct pipeline *pipeline = recorder->pipeline;
	struct recorder_totals *totals = recorder->totals;

	totals->bytes = writer_size(recorder->writer);
	vec_foreach(event, &pipeline->header->events) {
		totals->lost += pipeline_lost(pipeline, *event);
		totals->lost_other_records |= !pipeline_lost_only_samples(pipeline, *event);
		totals->throttles += pipeline_throttles(pipeline, *event);
	}
	vec_foreach(losses, &pipeline->losses)
		totals->overflowed |= losses->in_rings;
	vec_foreach(weights, &recorder->weights)
		totals->truncated_percent =
			MAX(totals->truncated_percent, percent(weights->truncated, weights->all));
}

struct error *recorder_run(struct pipeline *pipeline, const struct recorder_options *options,
			   struct recorder_totals *totals)
{
	AUTO(recorder_free)
	struct recorder recorder = { options, totals, pipeline,
				     .build_ids = { pipeline->machines } };
	struct sample wait;

	*totals = (struct recorder_totals){ 0 };
	TRY(copy_items(&recorder));
	if (!recorder.writer)
		start_writing(&recorder);
	for (size_t position = 0;
	     off_cpu_end_next(&recorder.off_cpu, pipeline->header->ended_at, &position, &wait);)
		write_wait(&recorder, &wait);
	write_build_ids(&recorder, true);
	widen_span(&recorder);
	TRY(writer_finish(recorder.writer, recorder.first_time, recorder.last_time));
	warn_of_missing_code(&recorder);
	sum_up(&recorder);
	return NULL;
}
