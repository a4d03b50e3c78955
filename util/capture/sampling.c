#include "util/capture/sampling.h"

#include "arch/arch.h"
#include "util/base/log.h"
#include "util/bpf/shared.h"
#include "util/capture/wait_events.h"
#include "util/events/fallback.h"
#include "util/events/refusal.h"
#include "util/format/sample.h"

enum {
	DEFAULT_FREQUENCY = 999,
	RAISED_FREQUENCY = 4000 /* for short threads */
};
/* The largest leaves room in a 64 KB record for the registers and the kernel's chain. */
enum {
	SMALLEST_DUMP = 8192,
	LARGEST_DUMP = 63488
};
/* How long the rings should last unread, and the least that the stack copy may cut that to. */
enum {
	WANTED_STALL_MS = 64,
	LEAST_STALL_MS = 16,
	LEAST_RAISED_STALL_MS = 8
};
/* What a sample takes beside its stack copy. */
enum {
	REST_OF_SAMPLE = 1024
};
/* A guess, for events that fire when they please. */
enum {
	UNKNOWN_RATE = 8000
};

static struct error *add_default_event(const struct sampling *sampling, const struct target *target,
				       struct event_list *events)
{
	/* Only a clock can be checked against a thread's CPU time, or added to time off the CPU. */
	if (!sampling->off_cpu && (target_is_machine(target) || sampling->guests)) {
		TRY(event_list_parse(events, "cycles"));
		if (event_can_be_sampled(events->specs.items[0]))
			return NULL;
		log_verbose("cycles cannot be sampled here, so the event is cpu-clock");
		events->specs.len = 0;
	}
	return event_list_parse(events, "cpu-clock");
}

struct error *sampling_choose_events(const struct sampling *sampling, const struct target *target,
				     struct event_list *events)
{
	event_list_fall_back_to_clock(events);
	if (!events->specs.len)
		TRY(add_default_event(sampling, target, events));
	if (sampling->modifier)
		TRY(event_list_restrict(events, sampling->modifier));
	if (sampling->off_cpu)
		wait_events_choose(events);
	return NULL;
}

static u64 default_frequency(void)
{
	u64 limit = perf_event_max_rate();

	return MIN(DEFAULT_FREQUENCY, limit);
}

static void set_rate(const struct sampling *sampling, struct event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;
	bool each_counts = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;

	if (spec->is_member && spec->leader_samples) {
		attr->freq = attr->sample_period = 0;
		return;
	}
	if (attr->sample_period)
		return; /* the event's own terms gave it */
	attr->freq = sampling->frequency || !(sampling->period || each_counts);
	if (attr->freq)
		attr->sample_freq = sampling->frequency ?: default_frequency();
	else
		attr->sample_period = sampling->period ?: 1;
}

/* Samples a second on one busy CPU. */
static u64 event_rate(const struct perf_event_attr *attr)
{
	if (!attr->sample_period)
		return 0;
	if (attr->freq)
		return MIN(attr->sample_freq, UINT32_MAX);
	return event_is_clock(attr) ? NSEC_PER_SEC / attr->sample_period : UNKNOWN_RATE;
}

/* The same for all the events. Of those for different types of core, only one type's count. */
static u64 expected_rate(const struct sampling *sampling, const struct event_list *events)
{
	const struct pmu *core = NULL;
	u64 rate = 0;

	vec_foreach(each, &events->specs) {
		struct event_spec spec = *each;
		bool needs_core = spec.pmu && spec.pmu->is_core;

		if (needs_core && !core)
			core = spec.pmu;
		if (spec.is_made_up || (needs_core && spec.pmu != core))
			continue;
		set_rate(sampling, &spec);
		rate += event_rate(&spec.attr);
	}
	return MAX(rate, 1);
}

static bool dumps_stacks(const struct sampling *sampling)
{
	return sampling->call_graph == CALL_GRAPH_DWARF || sampling->call_graph == CALL_GRAPH_RAW;
}

size_t sampling_ring_size(const struct sampling *sampling, const struct event_list *events,
			  size_t cpus, bool has_helper)
{
	enum {
		SMALLEST = 512 << 10,
		ROOM_FOR_DEEP_STACKS = 4 * DEEPEST_STACK,
		LARGEST = 64 << 20,
		ALL_RINGS = 512 << 20
	};
	u64 sample_size = REST_OF_SAMPLE;
	size_t size = SMALLEST;

	if (sampling->ring_size)
		return sampling->ring_size;
	if (dumps_stacks(sampling))
		sample_size += sampling->dump_size ?: LARGEST_DUMP;

	u64 wanted = expected_rate(sampling, events) * sample_size * WANTED_STALL_MS / 1000;

	if (has_helper)
		wanted = MAX(wanted, ROOM_FOR_DEEP_STACKS);
	while (size < wanted && size < LARGEST && size * cpus < ALL_RINGS)
		size *= 2;
	return size;
}

u32 sampling_dump_size(const struct sampling *sampling, const struct event_list *events,
		       size_t ring_size)
{
	if (!dumps_stacks(sampling))
		return 0;
	if (sampling->dump_size)
		return sampling->dump_size;

	/* A sample takes the whole size of its copy in the ring, however little is used. */
	u64 affordable = ring_size * 1000 / LEAST_STALL_MS / expected_rate(sampling, events);
	u64 largest = MIN(LARGEST_DUMP, ring_size / 4);
	u64 size = MIN(MAX(affordable, SMALLEST_DUMP), largest);

	return size / sizeof(u64) * sizeof(u64);
}

bool sampling_rate_is_free(const struct sampling *sampling, const struct event_list *events)
{
	const struct event_spec *first = events->specs.items;

	return event_is_clock(&first->attr) && !first->attr.sample_period && !sampling->frequency &&
	       !sampling->period;
}

u64 sampling_raised_frequency(const struct perf_event_attr *attr, size_t ring_size)
{
	u64 sample = REST_OF_SAMPLE + attr->sample_stack_user;
	u64 affordable = ring_size / sample * 1000 / LEAST_RAISED_STALL_MS;
	u64 allowed = perf_event_max_rate();

	return MAX(MIN(MIN(affordable, allowed), RAISED_FREQUENCY), attr->sample_freq);
}

void sampling_track_tasks(struct perf_event_attr *attr)
{
	attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task =
		attr->ksymbol = 1;
}

void sampling_configure(const struct sampling *sampling, const struct target *target, u32 dump_size,
			struct event_list *events)
{
	u64 fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;

	if (events->specs.len > 1 || target_has_tasks(target))
		fields |= PERF_SAMPLE_IDENTIFIER;
	if (sampling->call_graph != CALL_GRAPH_NONE)
		fields |= PERF_SAMPLE_CALLCHAIN;
	if (sampling->data_addresses)
		fields |= PERF_SAMPLE_ADDR;
	if (dump_size)
		fields |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	vec_foreach(spec, &events->specs) {
		struct perf_event_attr *attr = &spec->attr;

		set_rate(sampling, spec);
		attr->sample_type = fields;
		/* With this field, a software event of fixed period samples every occurrence. */
		if (attr->freq || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
			attr->sample_type |= PERF_SAMPLE_PERIOD;
		if (attr->type == PERF_TYPE_TRACEPOINT)
			attr->sample_type |= PERF_SAMPLE_RAW;
		attr->read_format = PERF_FORMAT_ID | FORMAT_LOST;
		if (spec->leader_samples) {
			attr->sample_type |= PERF_SAMPLE_READ;
			attr->read_format |= PERF_FORMAT_GROUP;
		}
		attr->sample_regs_user = dump_size ? arch_sample_mask(arch_host()) : 0;
		attr->sample_stack_user = dump_size;
		/* mprof itself writes each thread's count of the clock that comes first. */
		attr->inherit_stat =
			sampling->thread_counts && (spec != events->specs.items ||
						    !event_is_clock(attr) || spec->chose_privilege);
		attr->exclude_callchain_kernel = attr->exclude_kernel;
		if (!spec->chose_guest)
			attr->exclude_guest = !sampling->guests;
		attr->sample_id_all = attr->use_clockid = 1;
		attr->clockid = CLOCK_MONOTONIC; /* what jitdumps use */
		if (spec->becomes_waits)
			wait_events_configure(spec, LARGEST_DUMP);
	}
}
