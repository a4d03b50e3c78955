#include "util/record/recorder.h"

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/binary/live.h"
#include "util/binary/locate.h"
#include "util/format/reader.h"
#include "util/pipeline/processes.h"
#include "util/pipeline/upkeep.h"
#include "util/record/build_ids.h"

#define FLUSH_INTERVAL (300 * NSEC_PER_MSEC)
#define FLUSH_SIZE (1 << 20)

struct event_weights {
	u64 samples;
	u64 all, truncated; /* sums of periods */
};

struct recorder {
	const struct recorder_options *options;
	struct recorder_totals *totals;
	struct pipeline *pipeline;
	struct writer *writer; /* made once the input's header is complete */
	struct buffer *records;
	size_t event_count, ids_copied;
	struct build_ids build_ids;
	struct processes processes; /* to check command lines against */
	struct sampled_code *code;  /* NULL if the output is to have no names */
	VEC(struct event_weights) weights;
	u64 first_time, last_time; /* UINT64_MAX and 0 until there is a sample */
	u64 next_flush;
	bool has_names; /* they have been written */
};

static void recorder_free(struct recorder *recorder)
{
	writer_drop(&recorder->writer);
	cacher_drop(&recorder->build_ids.cacher);
	build_ids_free(&recorder->build_ids);
	sampled_code_drop(&recorder->code);
	vec_free(&recorder->weights);
	processes_free(&recorder->processes);
}

static void start_writing(struct recorder *recorder)
{
	const struct pipeline *pipeline = recorder->pipeline;
	struct header *header = header_clone(pipeline->header);
	bool drops_dumps = pipeline->options.unwind && !pipeline->options.keep_dumps;
	bool has_names = !recorder->options->no_names && !recorder->options->output.pipe_form;

	vec_foreach(event, &header->events) {
		if (pipeline->off_cpu && event_is_waker(*event))
			(*event)->attr.sample_type &= ~(u64)PERF_SAMPLE_RAW;
		if (event_has_stack_dumps(*event) && drops_dumps)
			attr_mark_unwound(&(*event)->attr);
		else if (event_has_stack_dumps(*event))
			has_names = false; /* a reader needs the binaries anyway, to unwind */
	}
	if (has_names)
		recorder->code = sampled_code_new(pipeline->machines->binaries);
	recorder->build_ids.cacher = cacher_new(pipeline->machines->binaries, has_names);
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

static void widen_span(struct recorder *recorder, u64 from, u64 until)
{
	if (!until)
		return; /* the event records no times */
	recorder->first_time = MIN(recorder->first_time, from);
	recorder->last_time = MAX(recorder->last_time, until);
}

static void count_sample(struct recorder *recorder, const struct sample *sample)
{
	struct event_weights *weights = &recorder->weights.items[sample->event->index];
	u64 length = event_is_wait(sample->event) ? MIN(sample->period, sample->time) : 0;

	if (event_is_waker(sample->event))
		return;
	recorder->totals->samples++;
	weights->samples++;
	weights->all += sample->period;
	if (sample_is_truncated(sample)) {
		recorder->totals->truncated++;
		weights->truncated += sample->period;
	}
	widen_span(recorder, sample->time - length, sample->time);
}

/* False for a command line that was read too late: its pid may have been a stranger's by then. */
static bool may_write(struct recorder *recorder, const struct item *item)
{
	struct arguments_record arguments;

	if (recorder->options->no_arguments || item->record.type == PERF_RECORD_SAMPLE)
		return true;
	if (arguments_record_parse(&item->record, &arguments))
		return processes_believe(&recorder->processes, &arguments);
	processes_note(&recorder->processes, item);
	return true;
}

static void write_item(struct recorder *recorder, const struct item *item)
{
	const struct record *record = &item->record;
	struct buffer *new_functions = &recorder->pipeline->python.codes.records;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;

	if (!may_write(recorder, item))
		return;
	buffer_add(recorder->records, new_functions->items, new_functions->len);
	new_functions->len = 0;
	if (is_sample) {
		count_sample(recorder, &item->sample);
		build_ids_note_sample(&recorder->build_ids, item);
		if (recorder->code)
			sampled_code_note(recorder->code, item);
		/* A reader of a pipe needs the id before the sample. */
		if (recorder->build_ids.news.len ||
		    recorder->ids_copied < recorder->pipeline->header->build_ids.len)
			write_build_ids(recorder, false);
	}
	if (is_sample && item->unwound)
		sample_write_unwound(recorder->records, record, &item->sample);
	else
		buffer_add(recorder->records, record->bytes, record->size);
}

static bool flush_is_due(const struct recorder *recorder, const struct record *last)
{
	if (recorder->records->len >= FLUSH_SIZE || !recorder->next_flush)
		return true;
	return last->type == RECORD_FINISHED_ROUND &&
	       clock_now(CLOCK_MONOTONIC) >= recorder->next_flush;
}

static struct error *flush(struct recorder *recorder)
{
	struct record round = finished_round();

	/* The records are in order already; a round lets the next reader see that and move on. */
	buffer_add(recorder->records, round.bytes, round.size);
	recorder->next_flush = clock_now(CLOCK_MONOTONIC) + FLUSH_INTERVAL;
	TRY(writer_flush(recorder->writer));
	recorder->totals->bytes = writer_size(recorder->writer);
	return NULL;
}

/* A file that was sampled is named at the end. JIT code is read anew then in any case. */
static bool must_stay_open(void *context, struct binary *binary)
{
	struct build_ids *build_ids = context;

	return build_ids_was_sampled(build_ids, binary) && !binary_is_jit(binary) &&
	       !cacher_has_copied(build_ids->cacher, binary);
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
		else if (upkeep_is_due(pipeline))
			upkeep_close_binaries(pipeline, must_stay_open, &recorder->build_ids);
		if (flush_is_due(recorder, &item.record))
			TRY(flush(recorder));
	}
	return pipeline_end(pipeline);
}

/* Stacks through a binary that could not be opened are cut for good, so say it now. */
static void warn_of_missing_code(const struct recorder *recorder)
{
	vec_foreach(each, &recorder->pipeline->machines->binaries->all) {
		struct binary *binary = *each;

		if (!binary->rules || !binary_is_file(binary) || locate(binary, NEED_CODE))
			continue;
		recorder->totals->lacked_code = true;
		search_warn(binary,
			    search_explain(binary,
					   error_new("stacks stop at %s, which could not be opened",
						     binary->key.path)));
	}
}

/* --time takes its shares of the span, which must hold any unsampled time that reports show. */
static void span_unsampled_time(struct recorder *recorder)
{
	const struct coverage *coverage = &recorder->pipeline->coverage;

	if (coverage_unsampled_percent(coverage) >= LEAST_UNSAMPLED_PERCENT)
		widen_span(recorder, coverage->unsampled.from, coverage->unsampled.until);
}

/* The file is finished by now, and stays good whatever becomes of this. */
static struct error *write_names(struct recorder *recorder)
{
	AUTO_VEC struct buffer table = { 0 };

	TRY(sampled_code_name(recorder->code, recorder->options->skip_names, &table));
	if (!table.len) {
		recorder->totals->skipped_names = is_stopped(recorder->options->skip_names);
		return NULL;
	}
	TRY(writer_add_names(recorder->writer, &table));
	recorder->has_names = true;
	return NULL;
}

static void sum_up(const struct recorder *recorder)
{
	const struct pipeline *pipeline = recorder->pipeline;
	struct recorder_totals *totals = recorder->totals;

	totals->bytes = writer_size(recorder->writer);
	vec_foreach(event, &pipeline->header->events) {
		totals->lost += losses_count(&pipeline->losses, *event);
		totals->lost_other_records |= !losses_are_only_samples(&pipeline->losses, *event);
		totals->throttles += losses_throttles(&pipeline->losses, *event);
	}
	totals->overflowed = losses_have_overflow(&pipeline->losses);
	vec_foreach(weights, &recorder->weights)
		totals->truncated_percent += percent(weights->truncated, weights->all) *
					     percent(weights->samples, totals->samples) / 100;
}

struct error *recorder_run(struct pipeline *pipeline, const struct recorder_options *options,
			   struct recorder_totals *totals)
{
	AUTO(recorder_free)
	struct recorder recorder = { options, totals, pipeline, .build_ids = { pipeline->machines },
				     .first_time = UINT64_MAX };

	*totals = (struct recorder_totals){ 0 };
	TRY(copy_items(&recorder));
	if (!recorder.writer)
		start_writing(&recorder);
	write_build_ids(&recorder, true);
	span_unsampled_time(&recorder);
	TRY(writer_finish(recorder.writer, recorder.first_time, recorder.last_time));
	cacher_finish_copies(recorder.build_ids.cacher);
	if (pipeline->options.live)
		live_close_overwritten(pipeline->machines->binaries);
	warn_of_missing_code(&recorder);

	struct error *err = recorder.code ? write_names(&recorder) : NULL;

	/* A copy can be made again, and must not replace its original with less. */
	if (err && !pipeline->options.live)
		return err;
	log_warning(error_wrap(err, "the recording has no names"));
	cacher_finish(recorder.build_ids.cacher, recorder.has_names);
	sum_up(&recorder);
	return NULL;
}
