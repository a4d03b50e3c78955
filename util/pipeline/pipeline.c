#include "util/pipeline/pipeline.h"

#include "util/base/log.h"
#include "util/pipeline/deferred.h"
#include "util/pipeline/hold_binaries.h"
#include "util/pipeline/order.h"

struct pipeline *pipeline_new(struct source *source, const struct pipeline_options *options)
{
	struct machines *machines = machines_new(&options->search, source->header);

	machines->binaries->live = options->live;
	return NEW(struct pipeline, .options = *options, .header = source->header,
		   .machines = machines,
		   .source = options->live ? order_by_time(hold_binaries(source, machines))
					   : join_deferred_chains(order_by_time(source)),
		   .coverage = { source->header },
		   .unwinder = { .force_libunwind = options->force_libunwind });
}

void pipeline_free(struct pipeline *pipeline)
{
	source_free(pipeline->source);
	machines_free(pipeline->machines);
	unwinder_free(&pipeline->unwinder);
	vec_free(&pipeline->losses);
	coverage_free(&pipeline->coverage);
	map_free(&pipeline->counter_values);
	free(pipeline);
}

static void count_losses(struct pipeline *pipeline, const struct item *item)
{
	size_t event = item->sample.event ? item->sample.event->index : 0;

	vec_extend_to(&pipeline->losses, event + 1);
	struct event_losses *losses = &pipeline->losses.items[event];

	if (item->record.type == PERF_RECORD_THROTTLE) {
		losses->throttles++;
	} else if (item->record.type == PERF_RECORD_LOST) {
		losses->in_rings += lost_record_count(&item->record);
	} else if (item->sample.time) {
		losses->in_hardware += lost_record_count(&item->record);
	} else {
		losses->summarized += lost_record_count(&item->record);
		pipeline->losses_summarized = true;
	}
}

u64 pipeline_lost(const struct pipeline *pipeline, const struct event *event)
{
	if (event->index >= pipeline->losses.len)
		return 0;

	const struct event_losses *losses = &pipeline->losses.items[event->index];

	return losses->in_hardware +
	       (pipeline->losses_summarized ? losses->summarized : losses->in_rings);
}

bool pipeline_lost_only_samples(const struct pipeline *pipeline, const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (event->index >= pipeline->losses.len)
		return true;

	const struct event_losses *losses = &pipeline->losses.items[event->index];

	if (!pipeline->losses_summarized)
		return !losses->in_rings;
	return !losses->summarized || !(attr->mmap || attr->comm || attr->task);
}

void pipeline_describe_missed(const struct pipeline *pipeline, struct buffer *out)
{
	bool lost_mappings = pipeline->machines->mappings_lost_until, lost_records = lost_mappings;

	if (lost_mappings)
		buffer_add_text(
			out,
			"Records of mappings were lost, so samples have no names until those had been read again. Record with a larger -m.\n");
	vec_foreach(event, &pipeline->header->events)
		lost_records |= !pipeline_lost_only_samples(pipeline, *event);
	coverage_describe_missed(&pipeline->coverage, &pipeline->machines->tasks, lost_records,
				 out);
}

u64 pipeline_throttles(const struct pipeline *pipeline, const struct event *event)
{
	return event->index < pipeline->losses.len ? pipeline->losses.items[event->index].throttles
						   : 0;
}

/* Inside exec(), the kernel still gives the old program's pc, but has none of its stack. */
static void disown_previous_program(struct process *process, struct sample *sample)
{
	struct chain *chain = &sample->chain;
	bool has_one_user_frame =
		chain->len >= 2 && chain->entries[chain->len - 2] == (u64)PERF_CONTEXT_USER;

	process->in_exec = sample->cpumode == PERF_RECORD_MISC_KERNEL && !sample->stack_size;
	if (!process->in_exec)
		return;
	sample->registers = NULL;
	chain->len -= has_one_user_frame ? 2 : 0;
}

static void place_sample(struct pipeline *pipeline, struct item *item)
{
	struct tasks *tasks = &pipeline->machines->tasks;
	struct sample *sample = &item->sample;

	item->machine = machines_find(pipeline->machines, sample);
	item->thread = tasks_thread(tasks, sample->pid, sample->tid);

	struct process *process = item->thread->process;

	if (UNLIKELY(process->in_exec) && !event_was_unwound(sample->event))
		disown_previous_program(process, sample);
	if (UNLIKELY(process->inherited_jit_map))
		machines_adopt_jit_code(pipeline->machines, process);
	if (process->jit_dump && pipeline->options.for_naming)
		tasks_place_jit_code(tasks, process, sample->time);
	bool unwinds = pipeline->options.unwind && event_has_stack_dumps(sample->event);

	bool follows_frame_pointers = pipeline->options.live && sample->chain.len &&
				      !event_has_stack_dumps(sample->event);

	item->unwound = (unwinds && !pipeline->options.keep_dumps) || follows_frame_pointers;
	if (item->machine->pid != HOST_PID) {
		/* What the kernel recorded is the VMM's stack, not the guest's. */
		sample->chain.len = 0;
	} else if (unwinds) {
		pipeline->arch = pipeline->arch ?: machines_arch(pipeline->machines);
		sample->chain = unwind(&pipeline->unwinder, pipeline->arch, process, sample);
	} else if (follows_frame_pointers) {
		sample->chain = cut_at_non_code(&pipeline->unwinder, process, sample->chain);
	}
}

/* With leader sampling, each counter gets a sample that weighs what it has counted since. */
static bool next_counter(struct pipeline *pipeline, struct item *item)
{
	u64 value, id;

	while (sample_count_at(&pipeline->group.sample, pipeline->next_counter++, &value, &id)) {
		struct event *event = map_get_pointer(&pipeline->header->event_by_id, id);

		if (!event || !value)
			continue;

		/* An inherited counter counts for each thread apart. */
		u64 key = event->attr.inherit ? hash_u64(id) ^ (u32)pipeline->group.sample.tid : id;
		struct map_entry *last = map_entry(&pipeline->counter_values, key);
		u64 before = EXCHANGE(last->value, value);

		if (value > before) {
			*item = pipeline->group;
			item->sample.event = event;
			item->sample.period = value - before;
			return true;
		}
	}
	pipeline->next_counter = 0;
	return false;
}

static bool follow_record(struct pipeline *pipeline, struct item *item)
{
	const struct record *record = &item->record;

	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES ||
	    record->type == PERF_RECORD_THROTTLE)
		count_losses(pipeline, item);
	if (!machines_update(pipeline->machines, record, item->sample.time))
		return false;
	item->unsampled = coverage_note_record(&pipeline->coverage, &pipeline->machines->tasks,
					       record, &item->sample, &item->thread);
	return true;
}

static bool next_item(struct pipeline *pipeline, struct item *item)
{
	struct source *source = pipeline->source;
	struct record *record = &item->record;
	u64 value, id;

	if (pipeline->next_counter && next_counter(pipeline, item))
		return true;
	while (source->next(source, record)) {
		if (!sample_parse(pipeline->header, record, &item->sample) ||
		    (record->type != PERF_RECORD_SAMPLE && !follow_record(pipeline, item))) {
			source->error = record_too_short(source, record);
			return false;
		}
		if (record->type != PERF_RECORD_SAMPLE)
			return true;
		if (!item->sample.event) {
			pipeline->strays++;
			continue;
		}
		place_sample(pipeline, item);
		if (!pipeline->options.for_naming ||
		    !sample_count_at(&item->sample, 0, &value, &id))
			return true;
		pipeline->group = *item;
		if (next_counter(pipeline, item))
			return true;
	}
	return false;
}

bool pipeline_next(struct pipeline *pipeline, struct item *item)
{
	if (!next_item(pipeline, item))
		return false;
	if (item->record.type == PERF_RECORD_SAMPLE)
		coverage_note_sample(&pipeline->coverage, &item->sample, item->thread);
	return true;
}

struct error *pipeline_end(struct pipeline *pipeline)
{
	const char *name = pipeline->source->name;

	TRY(TAKE(pipeline->source->error));
	if (!pipeline->header->events.len)
		return error_new("%s is damaged: it describes no events", name);
	if (pipeline->strays)
		log_warning(error_new(
			"%s has %llu samples of events that it does not describe; they are left out",
			name, pipeline->strays));
	binaries_take_table_ids(pipeline->machines->binaries);
	return NULL;
}
