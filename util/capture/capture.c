#include "util/capture/capture.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/capture/blocked.h"
#include "util/capture/describe.h"
#include "util/capture/drain.h"
#include "util/capture/existing.h"
#include "util/capture/modules.h"
#include "util/capture/refusal.h"
#include "util/capture/tracefs.h"
#include "util/format/window.h"

struct capture {
	struct source source;
	struct capture_options options;
	struct run run;
	ring_vec rings;
	u32 dump_size;
	struct counters counters;
	struct event_list tracking_event; /* reports mappings while the counters cannot */
	struct counters trackers;
	struct drain *drain;

	struct window window;
	struct buffer made; /* records of our own, to go before the kernel's next */
	struct module_watch modules;
	bool samples_kernel, waits_described;
	struct map first_ids; /* by thread, event and CPU */
};

static void summarize_losses(struct capture *capture)
{
	const struct header *header = capture->source.header;
	AUTO_FREE u64 *lost = xcalloc(header->events.len, sizeof(*lost));

	/* A LOST record comes only with the next one that fits, so the last loss has none. */
	vec_foreach(counter, &capture->counters.all) {
		struct {
			u64 value, id, lost;
		} counts;

		if (header->events.items[counter->spec]->attr.read_format ==
			    (PERF_FORMAT_ID | FORMAT_LOST) &&
		    read(counter->fd, &counts, sizeof(counts)) == sizeof(counts))
			lost[counter->spec] += counts.lost;
	}
	vec_foreach(event, &header->events) {
		if (!lost[(*event)->index])
			continue;
		size_t start = record_begin(&capture->made, PERF_RECORD_LOST_SAMPLES, 0);

		buffer_add_u64(&capture->made, lost[(*event)->index]);
		record_end(&capture->made, start,
			   &(struct sample){ .event = *event, .id = (*event)->ids.items[0] });
	}
}

static void check_modules(struct capture *capture)
{
	if (capture->samples_kernel)
		module_watch_check(&capture->modules, capture->options.search, HOST_PID,
				   capture->source.header, &capture->made);
}

static void describe_open_waits(struct capture *capture)
{
	const struct target *target = capture->options.target;
	u64 since = capture->run.started_at + target->delay;
	AUTO_VEC u32_vec pids = { 0 }, tids = { 0 };

	if (!capture->options.sampling.off_cpu || target_is_machine(target) ||
	    clock_now(CLOCK_MONOTONIC) < since || EXCHANGE(capture->waits_described, true))
		return;
	target_threads(target, &tids);
	if (target->delay && !target_has_tasks(target))
		proc_list_family(capture->run.workload, &pids);
	vec_foreach(pid, &pids)
		proc_list_threads(*pid, &tids);
	blocked_threads(&capture->made, vec_last(&capture->source.header->events), &tids, since);
}

static struct chunk *next_chunk(struct capture *capture)
{
	struct buffer *made = &capture->made;

	/* A chunk's samples are released only after the next chunk, so this is early enough. */
	check_modules(capture);
	describe_open_waits(capture);

	struct chunk *chunk = made->len ? NULL : drain_take(capture->drain);

	if (!chunk && !made->len && !capture->source.header->ended_at) {
		capture->source.header->ended_at = drain_ended_at(capture->drain);
		summarize_losses(capture);
	}
	if (made->len) {
		chunk = chunk_new(made->len);
		chunk->size = EXCHANGE(made->len, 0);
		memcpy(chunk->bytes, made->items, chunk->size);
	}
	return chunk;
}

/* A thread that has two counters for an event keeps to the one that fired first. */
static bool is_duplicate(struct capture *capture, const struct record *record)
{
	struct sample sample;

	if (record->type != PERF_RECORD_SAMPLE ||
	    !sample_parse(capture->source.header, record, &sample) || !sample.event)
		return false;

	struct map_entry *first =
		map_entry(&capture->first_ids,
			  pair_key(sample.tid, sample.cpu * MAX_EVENTS + sample.event->index));

	first->value = first->value ?: sample.id;
	return first->value != sample.id;
}

static bool capture_next(struct source *source, struct record *record)
{
	struct capture *capture = CONTAINER_OF(source, struct capture, source);
	struct window *window = &capture->window;

	do {
		while (window_take(window, record) != WINDOW_RECORD) {
			chunk_release(window->chunk);
			*window = (struct window){ .chunk = next_chunk(capture) };
			if (!window->chunk)
				return false;
			window->unread = cursor_over(window->chunk->bytes, window->chunk->size);
		}
	} while (capture->counters.may_overlap && is_duplicate(capture, record));
	if (record->type == PERF_RECORD_SAMPLE && capture->samples_kernel)
		capture->modules.stream_time = record_time(source->header, record);
	return true;
}

static void leave_open(struct source *source)
{
}

/* Sends each counter's records to its CPU's ring, under the id of an event in the header. */
static struct error *connect_counters(struct capture *capture, const struct counters *counters)
{
	struct header *header = capture->source.header;

	vec_foreach(counter, &counters->all) {
		const struct ring *ring =
			&capture->rings
				 .items[vec_count_upto(&capture->rings, cpu, counter->cpu) - 1];
		u64 id;

		if (ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
		    ioctl(counter->fd, PERF_EVENT_IOC_ID, &id))
			return error_errno("cannot connect %s to its ring",
					   counters->events->specs.items[counter->spec].name);
		header_add_id(header, header->events.items[counter->spec], id);
	}
	return NULL;
}

/* A dummy event that is on from the start, on every CPU. Its records pass for the first event's. */
static struct error *open_trackers(struct capture *capture)
{
	const struct perf_event_attr *first = &capture->options.events->specs.items[0].attr;
	struct target everywhere = *capture->options.target;
	struct event_spec spec = { .name = "dummy",
				   .attr = { .type = PERF_TYPE_SOFTWARE,
					     .config = PERF_COUNT_SW_DUMMY,
					     .sample_id_all = 1,
					     .sample_type =
						     first->sample_type &
						     (PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						      PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER),
					     .exclude_kernel = 1,
					     .exclude_hv = 1,
					     .use_clockid = 1,
					     .clockid = first->clockid } };

	everywhere.all_cpus = target_is_machine(&everywhere);
	everywhere.cpus.len = everywhere.cgroups.len = everywhere.delay = 0;
	sampling_track_tasks(&spec.attr);
	vec_push(&capture->tracking_event.specs, spec);
	TRY(counters_open(&capture->trackers, &capture->tracking_event,
			  &(struct counters_options){ &everywhere, capture->run.workload, true }));
	return connect_counters(capture, &capture->trackers);
}

static struct error *open_counters(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	const struct target *target = options->target;
	struct event_list *events = options->events;
	struct event_spec *first = events->specs.items;
	bool first_sees_all = !target->delay && !target->cpus.len && !target->cgroups.len &&
			      !first->leader_samples && !(first->pmu && first->pmu->cpus);

	sampling_configure(&options->sampling, target, capture->dump_size, events);
	if (first_sees_all)
		sampling_track_tasks(&first->attr);
	TRY(counters_open(&capture->counters, events,
			  &(struct counters_options){ target, capture->run.workload, true }));
	vec_foreach(spec, &events->specs) {
		header_add_event(capture->source.header, &spec->attr, spec->name);
		capture->samples_kernel |= !spec->attr.exclude_kernel;
	}
	TRY(connect_counters(capture, &capture->counters));
	return first_sees_all ? NULL : open_trackers(capture);
}

struct error *capture_open(const struct capture_options *options, struct capture **out)
{
	AUTO(capture_drop)
	struct capture *capture =
		NEW(struct capture, .options = *options, .run = { .gate = -1, .signals = -1 },
		    .source = { capture_next, leave_open, "the recording", header_new(), NULL });
	const struct sampling *sampling = &options->sampling;
	AUTO_VEC u32_vec cpus = online_cpus();

	TRY(target_check(options->target));
	TRY(sampling_choose_events(sampling, options->events));
	TRY(run_prepare(&capture->run, options->target, options->streams));
	TRY(rings_open(&capture->rings,
		       (struct rings_options){
			       .cpus = &cpus,
			       .size = sampling_ring_size(sampling, options->events, cpus.len),
			       .may_shrink = !sampling->ring_size,
			       .for_machine = target_is_machine(options->target),
		       }));

	size_t ring_size = capture->rings.items[0].size;

	capture->dump_size = sampling_dump_size(sampling, options->events, ring_size);
	if (capture->dump_size >= ring_size / 2)
		return error_hint(error_usage("a ring of %s is too small for stack copies of %s",
					      text_size(ring_size).text,
					      text_size(capture->dump_size).text),
				  "Use a larger -m.");
	log_verbose("%zu rings of %s; stack copies of %s", cpus.len, text_size(ring_size).text,
		    text_size(capture->dump_size).text);
	TRY(open_counters(capture));
	if (capture->counters.user_only)
		log_note(
			"kernel time is left out, as kernel.perf_event_paranoid is %d; sudo includes it",
			perf_event_paranoid());
	describe_recording(capture->source.header, options->events, options->command_line);
	TRY(tracefs_describe(capture->source.header));
	*out = TAKE(capture);
	return NULL;
}

static void describe_existing(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	const struct header *header = capture->source.header;
	AUTO_VEC u32_vec guests = { 0 }, tasks = { 0 };
	AUTO(map_free) struct map described = { 0 };

	if (options->sampling.guests)
		existing_guests(options->search, &guests);
	vec_foreach(guest, &guests) {
		AUTO(module_watch_free) struct module_watch modules = { 0 };

		existing_kernel(&capture->made, header, options->search, *guest);
		module_watch_check(&modules, options->search, *guest, header, &capture->made);
	}
	if (target_is_machine(options->target))
		proc_list_processes(&tasks);
	vec_foreach(pid, &options->target->pids)
		vec_push(&tasks, proc_process_of(*pid));
	vec_foreach(tid, &options->target->tids)
		vec_push(&tasks, proc_process_of(*tid));
	vec_foreach(pid, &tasks) {
		if (!map_get(&described, *pid) && *pid != (u32)capture->run.workload)
			existing_process(&capture->made, header, *pid);
		map_entry(&described, *pid)->value = true;
	}
}

struct error *capture_start(struct capture *capture)
{
	const struct target *target = capture->options.target;

	/* Before the first sample, as the modules seen first count as always there. */
	existing_kernel(&capture->made, capture->source.header, capture->options.search, HOST_PID);
	check_modules(capture);
	if (!capture->trackers.starts_at_exec)
		counters_enable(&capture->trackers, true);
	if (!capture->counters.starts_at_exec && !target->delay)
		counters_enable(&capture->counters, true);
	/* Running processes may exit as soon as a command starts, and take their maps with them. */
	bool command_may_end_target = target->command && target_has_tasks(target);

	if (command_may_end_target)
		describe_existing(capture);
	TRY(run_start(&capture->run));
	TRY(drain_start(&(struct drain_options){ &capture->rings, capture->dump_size, &capture->run,
						 &capture->counters },
			&capture->drain));
	/* Only now, so that whatever /proc does not show yet, the kernel reports. */
	if (!command_may_end_target)
		describe_existing(capture);
	return NULL;
}

struct source *capture_source(struct capture *capture)
{
	return &capture->source;
}

void capture_stop(struct capture *capture)
{
	drain_stop(capture->drain);
}

bool capture_interrupted(const struct capture *capture)
{
	return capture->run.interrupted_by;
}

u64 capture_workload_time(const struct capture *capture)
{
	return capture->run.usage.ru_utime.tv_sec * NSEC_PER_SEC +
	       capture->run.usage.ru_utime.tv_usec * 1000;
}

int capture_finish(struct capture *capture)
{
	if (capture->drain)
		drain_free(TAKE(capture->drain));
	counters_close(&capture->counters);
	counters_close(&capture->trackers);
	return run_finish(&capture->run);
}

void capture_free(struct capture *capture)
{
	capture_finish(capture);
	rings_close(&capture->rings);
	event_list_free(&capture->tracking_event);
	chunk_release(capture->window.chunk);
	vec_free(&capture->made);
	module_watch_free(&capture->modules);
	map_free(&capture->first_ids);
	header_free(capture->source.header);
	free(capture);
}
