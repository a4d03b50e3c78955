#include "util/pipeline/pipeline.h"

#include "util/base/log.h"
#include "util/base/proc.h"
#include "util/format/feature.h"
#include "util/pipeline/moved_text.h"
#include "util/pipeline/stages.h"
#include "util/symbols/jit_file.h"
#include "util/symbols/jvm.h"

/* False if they cannot be used. The samples are then still good, and the binaries may be at hand.
 */
static bool load_names(const struct source *source, struct binaries *set)
{
	struct cursor stored = feature_body(source->header, FEATURE_NAMES);
	struct error *err = stored.left ? name_table_parse(&set->names, stored) : NULL;

	if (!err)
		return true;
	log_warning(error_wrap(err, "the table of names in %s cannot be used", source->name));
	return false;
}

struct pipeline *pipeline_new(struct source *source, const struct pipeline_options *options)
{
	struct header *header = source->header;
	struct machines *machines = machines_new(&options->search, header);
	bool has_unusable_names = !load_names(source, machines->binaries);

	machines->binaries->live = options->live;
	if (options->live)
		source = order_by_time(hold_binaries(source, machines));
	else
		source = join_deferred_chains(order_by_time(source));
	return NEW(struct pipeline, .options = *options, .source = source, .header = header,
		   .off_cpu = header->live.switches ? off_cpu_new(header) : NULL,
		   .machines = machines, .has_unusable_names = has_unusable_names,
		   .python.codes.machines = machines,
		   .unwinder = { .force_libunwind = options->force_libunwind });
}

void pipeline_free(struct pipeline *pipeline)
{
	source_free(pipeline->source);
	machines_free(pipeline->machines);
	unwinder_free(&pipeline->unwinder);
	python_stacks_free(&pipeline->python);
	off_cpu_free(pipeline->off_cpu);
	losses_free(&pipeline->losses);
	coverage_free(&pipeline->coverage);
	runtime_use_free(&pipeline->runtime_use);
	reruns_free(&pipeline->reruns);
	vec_free(&pipeline->moved_text);
	map_free(&pipeline->counter_values);
	free(pipeline);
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
	if (has_one_user_frame)
		chain->len -= 2;
}

static void find_thread(struct pipeline *pipeline, struct item *item)
{
	item->machine = machines_find(pipeline->machines, &item->sample);
	item->thread = tasks_thread(&pipeline->machines->tasks, item->sample.pid, item->sample.tid);
}

static void find_chain(struct pipeline *pipeline, struct item *item)
{
	const struct pipeline_options *options = &pipeline->options;
	struct process *process = item->thread->process;
	struct sample *sample = &item->sample;
	bool has_dump = event_has_stack_dumps(sample->event);
	bool unwinds = options->unwind && has_dump;
	bool has_raw_chain = options->live && sample->chain.len && !has_dump;

	item->unwound = (unwinds && !options->keep_dumps) || has_raw_chain;
	if (item->machine->pid != HOST_PID) {
		/* What the kernel recorded is the VMM's stack, not the guest's. */
		sample->chain.len = 0;
	} else if (unwinds) {
		if (!pipeline->arch)
			pipeline->arch = machines_arch(pipeline->machines);
		if (pipeline->header->live.helper)
			stack_pages_gather(&pipeline->unwinder.pages, &item->record);
		sample->chain = unwind(&pipeline->unwinder, pipeline->arch, process, sample);
		if (pipeline->header->live.helper && process->runtime)
			sample->chain = python_stacks_merge(&pipeline->python, item,
							    &pipeline->unwinder.stack_pointers);
	} else if (has_raw_chain) {
		sample->chain = cut_at_non_code(&pipeline->unwinder, process, sample->chain);
	}
}

static void place_sample(struct pipeline *pipeline, struct item *item)
{
	find_thread(pipeline, item);

	struct process *process = item->thread->process;

	if (UNLIKELY(process->in_exec) && !event_was_unwound(item->sample.event))
		disown_previous_program(process, &item->sample);
	if (UNLIKELY(process->inherited_jit_map))
		machines_adopt_jit_code(pipeline->machines, process);
	if (process->jit_map && pipeline->options.live && !sample_in_kernel(&item->sample))
		jit_file_note_sample(process->jit_map, item->sample.time);
	if (process_jit_source(process) && pipeline->options.for_naming)
		tasks_place_jit_code(&pipeline->machines->tasks, process, item->sample.time);
	runtime_use_note(&pipeline->runtime_use, item);
	reruns_note_sample(&pipeline->reruns, item);
	find_chain(pipeline, item);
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

/* False if the record is too short for its fields. */
static bool take_in(struct pipeline *pipeline, struct item *item)
{
	const struct record *record = &item->record;

	if (!sample_parse(pipeline->header, record, &item->sample))
		return false;
	if (record->type == PERF_RECORD_SAMPLE)
		return true;
	if (pipeline->options.live)
		moved_text_restore(pipeline->machines, item, &pipeline->moved_text);
	losses_note(&pipeline->losses, record, &item->sample);
	if (!machines_update(pipeline->machines, record, item->sample.time))
		return false;
	pipeline->followed_until = MAX(pipeline->followed_until, item->sample.time);
	reruns_note_record(&pipeline->reruns, &pipeline->machines->tasks, record);
	coverage_note_record(&pipeline->coverage, &pipeline->machines->tasks, item);
	return true;
}

static bool reads_counters(const struct sample *sample)
{
	u64 value, id;

	return sample_count_at(sample, 0, &value, &id);
}

static enum off_cpu_output next_record(struct pipeline *pipeline, struct item *item)
{
	struct source *source = pipeline->source;

	if (pipeline->off_cpu)
		return off_cpu_next(pipeline->off_cpu, source, item);
	return source->next(source, &item->record) ? OFF_CPU_RECORD : OFF_CPU_END;
}

static bool next_item(struct pipeline *pipeline, struct item *item)
{
	struct source *source = pipeline->source;

	if (pipeline->next_counter && next_counter(pipeline, item))
		return true;
	for (enum off_cpu_output output; (output = next_record(pipeline, item)) != OFF_CPU_END;) {
		if (output == OFF_CPU_WAIT) {
			find_thread(pipeline, item);
			return true;
		}
		if (!take_in(pipeline, item)) {
			source->error = record_too_short(source, &item->record);
			return false;
		}
		if (item->record.type != PERF_RECORD_SAMPLE)
			return true;
		if (!item->sample.event) {
			pipeline->strays++;
			continue;
		}
		place_sample(pipeline, item);
		if (pipeline->off_cpu && off_cpu_take_sample(pipeline->off_cpu, &item->sample))
			continue;
		if (!pipeline->options.for_naming || !reads_counters(&item->sample))
			return true;
		pipeline->group = *item;
		if (next_counter(pipeline, item))
			return true;
	}
	return false;
}

bool pipeline_next(struct pipeline *pipeline, struct item *item)
{
	bool found = next_item(pipeline, item);

	if (found && item->record.type == PERF_RECORD_SAMPLE)
		coverage_note_sample(&pipeline->coverage, &item->sample, item->thread);
	return found;
}

/* A JVM writes its perf map only when it is asked to, or as it exits. */
static void ask_jvms(const struct tasks *tasks)
{
	map_foreach(entry, &tasks->processes) {
		const struct process *process = entry->pointer;

		if (!process->runtime || !process->runtime->is_jvm || !process->jit_map ||
		    process->inherited_jit_map || proc_process_is_gone(process->pid))
			continue;
		jit_file_remember(process->jit_map);
		log_warning(jvm_write_map(process->pid));
	}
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
	if (pipeline->options.asks_jvms)
		ask_jvms(&pipeline->machines->tasks);
	binaries_take_table_ids(pipeline->machines->binaries);
	return NULL;
}
