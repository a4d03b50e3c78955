#include "util/capture/instruments.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "util/base/log.h"
#include "util/base/proc.h"
#include "util/base/text.h"
#include "util/capture/wait_events.h"
#include "util/workload/descriptors.h"

static struct error *open_rings(struct instruments *instruments,
				const struct instruments_options *options, struct helper *helper)
{
	const struct sampling *sampling = options->sampling;
	AUTO_VEC u32_vec cpus = online_cpus();

	/* First, as the others take what is left of the memory that may be locked. */
	if (sampling->arguments)
		TRY(rings_open(
			&instruments->exec_rings,
			(struct rings_options){ &cpus, getpagesize(),
						.for_machine = target_is_machine(options->target),
						.only_wakes = true }));
	TRY(rings_open(
		&instruments->rings,
		(struct rings_options){
			.cpus = &cpus,
			.size = sampling_ring_size(sampling, options->events, cpus.len, helper),
			.may_shrink = !sampling->ring_size,
			.for_machine = target_is_machine(options->target),
		}));

	size_t ring_size = instruments->rings.items[0].size;
	u32 dump_size = sampling_dump_size(sampling, options->events, ring_size);

	if (dump_size >= ring_size / 2)
		return error_hint(error_usage("a ring of %s is too small for stack copies of %s",
					      text_size(ring_size).text, text_size(dump_size).text),
				  "Use a larger -m.");
	log_verbose("%zu rings of %s; stack copies of %s", cpus.len, text_size(ring_size).text,
		    text_size(dump_size).text);
	instruments->dump_size = dump_size;
	if (helper)
		helper_set_sizes(helper, dump_size, ring_size);
	return NULL;
}

/* Sends each counter's records to its CPU's ring, under the id of an event in the header. */
static struct error *connect_counters(const ring_vec *rings, struct counters *counters,
				      struct header *header)
{
	vec_foreach(counter, &counters->all) {
		const struct ring *ring =
			&rings->items[vec_count_upto(rings, cpu, counter->cpu) - 1];

		if (ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
		    ioctl(counter->fd, PERF_EVENT_IOC_ID, &counter->id))
			return error_errno("cannot connect %s to its ring",
					   counters->events->specs.items[counter->spec].name);
		/* The samples of one past the header's events pass for those of the last. */
		header_add_id(header,
			      header->events.items[MIN(counter->spec, header->events.len - 1)],
			      counter->id);
	}
	return NULL;
}

/* A dummy event whose records pass for those of the recording's first event. */
static struct perf_event_attr side_attr(const struct header *header)
{
	const struct perf_event_attr *first = &header->events.items[0]->attr;
	const u64 trailer =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	struct perf_event_attr attr = dummy_attr();

	attr.sample_id_all = attr.use_clockid = 1;
	attr.sample_type = first->sample_type & trailer;
	attr.read_format = PERF_FORMAT_ID | FORMAT_LOST;
	attr.clockid = first->clockid;
	return attr;
}

static struct error *open_side_events(const ring_vec *rings, struct side_events *side,
				      struct perf_event_attr attr, struct counters_options how,
				      struct header *header)
{
	vec_push(&side->list.specs, (struct event_spec){ attr, "dummy" });
	TRY(counters_open(&side->counters, &side->list, &how));
	return connect_counters(rings, &side->counters, header);
}

/* They are on from the start and on every CPU, whenever and wherever the counters are. */
static struct error *open_trackers(struct instruments *instruments, struct counters_options how,
				   struct header *header)
{
	struct perf_event_attr attr = side_attr(header);
	struct target everywhere = *how.target;

	everywhere.all_cpus = target_is_machine(&everywhere);
	everywhere.cpus.len = everywhere.cgroups.len = everywhere.delay = 0;
	how.target = &everywhere;
	sampling_track_tasks(&attr);
	return open_side_events(&instruments->rings, &instruments->trackers, attr, how, header);
}

static struct error *open_switches(struct instruments *instruments, struct counters_options how,
				   struct header *header)
{
	struct perf_event_attr attr = side_attr(header);
	struct target on_all_cpus = *how.target;

	/* A wait that began on one of the chosen CPUs may end on any other. */
	if (header->live.switches) {
		on_all_cpus.all_cpus |= target_is_machine(how.target) && !how.target->cgroups.len;
		on_all_cpus.cpus.len = 0;
		how.target = &on_all_cpus;
	}
	attr.context_switch = 1;
	return open_side_events(&instruments->rings, &instruments->switches, attr, how, header);
}

static struct error *open_execs(struct instruments *instruments, struct counters_options how,
				struct header *header)
{
	struct perf_event_attr attr = side_attr(header);

	attr.comm = 1;
	return open_side_events(&instruments->exec_rings, &instruments->execs, attr, how, header);
}

/* They are on every CPU, and for every thread, since the helper itself decides when to write. */
static struct error *open_payloads(struct instruments *instruments, struct header *header)
{
	enum {
		PAYLOADS_FOR_A_WAKEUP = 128
	};
	struct counters_options how = { &(struct target){ .all_cpus = true }, .sampling = true };
	struct counters *counters = &instruments->payloads.counters;
	struct perf_event_attr attr = side_attr(header);

	attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	attr.sample_type |= PERF_SAMPLE_RAW;
	attr.wakeup_events = PAYLOADS_FOR_A_WAKEUP;
	TRY(open_side_events(&instruments->rings, &instruments->payloads, attr, how, header));
	vec_foreach(counter, &counters->all)
		TRY(helper_set_output(header->live.helper, counter->cpu, counter->fd));
	vec_foreach(ring, &instruments->rings)
		ring->payload_offset =
			sizeof(struct perf_event_header) +
			__builtin_popcountll(side_attr(header).sample_type) * sizeof(u64);
	counters_enable(counters);
	return NULL;
}

/* Whether the first event would report all mappings, were it asked to. */
static bool first_event_can_track(const struct instruments_options *options)
{
	const struct target *target = options->target;
	const struct event_spec *first = options->events->specs.items;

	return !target->delay && !target->cpus.len && !target->cgroups.len &&
	       !first->leader_samples && !(first->pmu && first->pmu->cpus);
}

static bool can_afford_side_events(const struct instruments *instruments,
				   const struct instruments_options *options)
{
	AUTO_VEC u32_vec tids = { 0 };
	size_t for_a_thread = (options->events->specs.len + 2) * instruments->rings.len +
			      instruments->exec_rings.len + 1;

	target_threads(options->target, &tids);
	return descriptors_leave_room(tids.len * for_a_thread);
}

/* Time that the user chose not to sample, with u, k or -C, is not missing. */
static bool samples_all_cpu_time(const struct instruments_options *options)
{
	const struct event_spec *first = options->events->specs.items;

	return event_is_clock(&first->attr) && !first->chose_privilege &&
	       !target_is_machine(options->target) && !options->target->cpus.len;
}

static void time_thread(void *context, u32 tid)
{
	struct instruments *instruments = context;

	cpu_times_attach(&instruments->times, tid, instruments->guards_originals);
}

struct error *instruments_open(struct instruments *instruments,
			       const struct instruments_options *options, struct header *header)
{
	const struct target *target = options->target;
	struct event_spec *first = options->events->specs.items;
	struct counters_options how = { target, options->workload, .sampling = true,
					.before_thread = time_thread, .context = instruments };

	/* Only a thread's own events can have their rate changed, or be enabled while it forks. */
	instruments->guards_originals = options->may_raise_rate || target_has_tasks(target);
	if (options->sampling->call_graph == CALL_GRAPH_DWARF && !options->sampling->no_bpf)
		how.helper = header->live.helper = helper_open(&header->live.no_helper);
	TRY(open_rings(instruments, options, header->live.helper));
	bool has_room = can_afford_side_events(instruments, options);
	bool first_tracks = !has_room && first_event_can_track(options);
	bool times_short_threads =
		has_room && event_is_clock(&first->attr) && !target_is_machine(target);

	sampling_configure(options->sampling, target, instruments->dump_size, options->events);
	if (first_tracks)
		sampling_track_tasks(&first->attr);
	instruments->times.ignores_children = target->no_inherit;
	TRY(counters_open(&instruments->counters, options->events, &how));
	vec_foreach(spec, &options->events->specs) {
		if (spec->becomes_waits)
			wait_events_describe(header, spec);
		else
			header_add_event(header, &spec->attr, spec->name);
	}
	header->live.is_of_cpus = target_is_machine(target);
	TRY(connect_counters(&instruments->rings, &instruments->counters, header));
	if (samples_all_cpu_time(options))
		instruments->times.event = header->events.items[0];

	if (TAKE(how.helper))
		TRY(open_payloads(instruments, header));
	how.quiet = true;
	if (!first_tracks)
		TRY(open_trackers(instruments, how, header));
	if (options->sampling->arguments && has_room)
		TRY(open_execs(instruments, how, header));
	if (options->sampling->off_cpu || times_short_threads)
		TRY(open_switches(instruments, how, header));
	else
		cpu_times_note_switches(&instruments->times, true);
	return NULL;
}

void instruments_begin(struct instruments *instruments, struct buffer *out)
{
	counters_enable(&instruments->execs.counters);
	counters_enable(&instruments->switches.counters);
	counters_enable(&instruments->counters);
	cpu_times_restart(&instruments->times, out);
}

const struct counters *instruments_trackers(const struct instruments *instruments)
{
	return instruments->trackers.list.specs.len ? &instruments->trackers.counters
						    : &instruments->counters;
}

/* A LOST record comes only with the next one that fits, and counts records of every kind. */
void instruments_write_losses(const struct instruments *instruments, const struct header *header,
			      struct buffer *out)
{
	bool lost_others = counters_read(&instruments->trackers.counters, 0).lost ||
			   counters_read(&instruments->switches.counters, 0).lost;

	vec_foreach(event, &header->events) {
		struct counter_totals totals =
			counters_read(&instruments->counters, (*event)->index);

		if (!totals.knows_lost || !(totals.lost || lost_others))
			continue;

		size_t start = record_begin(out, PERF_RECORD_LOST_SAMPLES, 0);

		buffer_add_u64(out, totals.lost);
		record_end(out, start,
			   &(struct sample){ .event = *event, .id = (*event)->ids.items[0] });
	}
}

static void side_events_close(struct side_events *side)
{
	counters_close(&side->counters);
	vec_free(&side->list.specs);
}

void instruments_close(struct instruments *instruments)
{
	counters_close(&instruments->counters);
	side_events_close(&instruments->trackers);
	side_events_close(&instruments->switches);
	side_events_close(&instruments->payloads);
	side_events_close(&instruments->execs);
	rings_close(&instruments->exec_rings);
	vec_free(&instruments->cmdlines.unread);
	cpu_times_free(&instruments->times);
	rings_close(&instruments->rings);
}
