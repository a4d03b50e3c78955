#include "util/capture/wait_events.h"

#include <sys/stat.h>

#include "arch/arch.h"
#include "util/base/file.h"
#include "util/events/refusal.h"
#include "util/events/tracefs.h"

#define WAKING "sched:sched_waking"
/* Its samples only tell which id tracepoints have for each thread. */
#define FOR_OUTER_TIDS "sched:sched_switch"

/* Far above any id that the kernel gives. */
#define FIRST_MADE_UP_ID (1ULL << 62)

static bool is_in_first_pid_namespace(void)
{
	const ino_t first = 0xeffffffc; /* the kernel's PROC_PID_INIT_INO */
	struct stat own;

	return stat("/proc/self/ns/pid", &own) || own.st_ino == first;
}

static bool may_open(struct perf_event_attr attr)
{
	attr.disabled = 1;

	AUTO_CLOSE int fd = perf_event_open(&attr, 0, -1, -1, 0);

	return fd >= 0;
}

static bool may_sample_tracepoint(const char *name, struct perf_event_attr *attr)
{
	u64 id;
	struct error *err = tracefs_id(name, &id);

	if (err) {
		error_free(err);
		return false;
	}
	*attr = (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
					  .config = id,
					  .sample_period = 1,
					  .sample_type = PERF_SAMPLE_RAW };
	return may_open(*attr);
}

static void add(struct event_list *events, const char *name, struct perf_event_attr attr,
		bool is_made_up)
{
	/* They happen in the kernel, so that is not to be left out. */
	vec_push(&events->specs,
		 (struct event_spec){ attr, name, .chose_privilege = true, .chose_name = true,
				      .becomes_waits = true, .is_made_up = is_made_up });
}

void wait_events_choose(struct event_list *events)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
					.sample_period = 1 };
	bool sees_kernel = may_open(attr);

	attr.exclude_kernel = !sees_kernel;
	add(events, OFF_CPU_EVENT, attr, !sees_kernel);
	add(events, RUNQUEUE_EVENT, attr, true);
	if (!sees_kernel || !may_sample_tracepoint(WAKING, &attr) ||
	    !tracefs_field_offset(WAKING, "pid"))
		return;
	add(events, WAKER_EVENT, attr, false);
	if (!is_in_first_pid_namespace() && may_sample_tracepoint(FOR_OUTER_TIDS, &attr))
		add(events, FOR_OUTER_TIDS, attr, false);
}

void wait_events_configure(struct event_spec *spec, u32 largest_dump)
{
	const struct arch *arch = arch_host();
	struct perf_event_attr *attr = &spec->attr;

	attr->sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_ADDR;
	/* Its samples pass for the waker's, so they keep the fields, but leave them empty. */
	if (!strcmp(spec->name, FOR_OUTER_TIDS)) {
		attr->exclude_callchain_kernel = attr->exclude_callchain_user = 1;
		attr->sample_stack_user = 0;
	}
	/* Its samples are stacks from /proc, which has two registers, and no frame pointer. */
	if (!strcmp(spec->name, RUNQUEUE_EVENT) && attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = BIT(arch->registers[arch->sp].sample_bit) |
					 BIT(arch->registers[arch->pc].sample_bit);
		attr->sample_stack_user = largest_dump;
	}
}

void wait_events_describe(struct header *header, const struct event_spec *spec)
{
	if (!strcmp(spec->name, FOR_OUTER_TIDS))
		return;

	struct event *event = header_add_event(header, &spec->attr, spec->name);

	/* perf marks off-CPU time so. */
	event->attr.type = PERF_TYPE_SOFTWARE;
	event->attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	if (spec->is_made_up)
		header_add_id(header, event, FIRST_MADE_UP_ID + event->index);
	if (event_is_off_cpu(event)) {
		header->live.switches = event;
	} else if (event_is_runqueue(event)) {
		header->live.runqueue = event;
	} else {
		header->live.wakings = event;
		header->live.waking_format =
			(struct waking_format){ spec->attr.config,
						tracefs_field_offset(WAKING, "pid"),
						!is_in_first_pid_namespace() };
	}
}
