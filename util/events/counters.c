#include "util/events/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/events/fallback.h"
#include "util/events/refusal.h"
#include "util/format/sample.h"

/* An attach that threads keep disturbing is given up on after both of these. */
#define ATTACH_PASSES 8
#define ATTACH_PATIENCE (250 * NSEC_PER_MSEC)
/* Time for a fork that is under way to finish. */
#define FORK_PATIENCE_USEC 500

/* The state of counters_open(). */
struct opening {
	struct counters *counters;
	const struct counters_options *options;
	u32_vec cpus;
	VEC(u32_vec) spec_cpus; /* those that each spec's PMU works on; empty for all */
	VEC(bool) proven;       /* each spec, once it has opened */
	struct map attached;    /* tids */
	bool disturbed;         /* a group could not be completed, so the attach must start over */
	u32 forbidden;          /* a descendant that could not be watched, or 0 */
};

static void opening_free(struct opening *opening)
{
	vec_foreach(cpus, &opening->spec_cpus)
		vec_free(cpus);
	vec_free(&opening->spec_cpus);
	vec_free(&opening->cpus);
	vec_free(&opening->proven);
	map_free(&opening->attached);
}

static int open_first(struct counters *counters, struct event_spec *spec, struct event_scope scope)
{
	int fd = event_open_with_fallbacks(spec, scope);

	if (fd >= 0 || errno != EACCES || !event_leave_out_kernel(counters->events, spec))
		return fd;
	counters->user_only = true;
	return event_open_with_fallbacks(spec, scope);
}

/* Deals with a counter that the kernel refused. `*passes_over` says to open no more in that scope.
 */
static struct error *handle_refusal(struct opening *opening, u32 index, struct event_scope scope,
				    int cause, bool *passes_over)
{
	const struct counters_options *options = opening->options;
	struct event_spec *spec = &opening->counters->events->specs.items[index];
	bool is_proven = opening->proven.items[index];
	bool in_cgroup = scope.flags & PERF_FLAG_PID_CGROUP;

	*passes_over = true;
	if (cause == EINVAL && scope.leader >= 0 && is_proven) {
		opening->disturbed = true; /* a new thread has carried off the leader */
		return NULL;
	}
	if (cause == ESRCH || (cause == ENODEV && is_proven))
		return NULL; /* the thread has just exited, or the CPU gone offline */
	if (cause == EACCES && options->target->best_effort)
		return NULL;
	if (cause == EACCES && opening->attached.len && !target_names(options->target, scope.pid)) {
		opening->forbidden = scope.pid;
		return NULL;
	}
	if (cause == ENOENT && in_cgroup && spec->attr.type == PERF_TYPE_SOFTWARE &&
	    spec->attr.config < PERF_COUNT_SW_DUMMY)
		return error_hint(
			error_new("the cgroup does not have the perf_event controller"),
			"It appears once any controller is on: echo +pids | sudo tee /sys/fs/cgroup/cgroup.subtree_control");

	bool needs_whole_machine = pmu_is_machine_wide(spec->pmu) && scope.pid >= 0;

	if (options->sampling || is_proven || !refusal_means_unsupported(cause) ||
	    needs_whole_machine)
		return refusal_explain(spec, in_cgroup ? -1 : scope.pid, cause);
	spec->unsupported = true;
	*passes_over = false;
	return NULL;
}

static bool works_on_cpu(const struct opening *opening, u32 index, int cpu)
{
	const u32_vec *cpus = &opening->spec_cpus.items[index];

	return cpu < 0 || !cpus->len || vec_contains(cpus, (u32)cpu);
}

static struct error *open_on_cpu(struct opening *opening, int pid, int cpu, unsigned long flags)
{
	struct counters *counters = opening->counters;
	struct event_scope scope = { pid, cpu, .leader = -1, flags };
	bool passes_over = false;

	for (u32 i = 0; i < counters->events->specs.len && !passes_over; i++) {
		struct event_spec *spec = &counters->events->specs.items[i];

		if (!spec->is_member)
			scope.leader = -1;
		if (spec->unsupported || spec->is_made_up || !works_on_cpu(opening, i, cpu))
			continue;

		bool leads = scope.leader < 0;

		spec->attr.disabled = leads;
		spec->attr.enable_on_exec = leads && counters->starts_at_exec;

		int fd = opening->proven.items[i] ? event_open(spec, scope)
						  : open_first(counters, spec, scope);

		if (fd < 0) {
			TRY(handle_refusal(opening, i, scope, errno, &passes_over));
			continue;
		}
		if (opening->options->helper)
			helper_attach(opening->options->helper, fd);
		opening->proven.items[i] = true;
		if (leads)
			scope.leader = fd;
		vec_push(&counters->all, (struct counter){ fd, i, cpu, pid });
		if (spec->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, spec->filter))
			return error_hint(
				error_errno("cannot filter %s by '%s'", spec->name, spec->filter),
				"Its fields are in /sys/kernel/tracing/events/GROUP/EVENT/format.");
	}
	return NULL;
}

static struct error *open_on(struct opening *opening, int pid, unsigned long flags)
{
	const struct target *target = opening->options->target;

	if (opening->options->before_thread && pid > 0 && !(flags & PERF_FLAG_PID_CGROUP))
		opening->options->before_thread(opening->options->context, pid);
	/* An inherited event can have a ring only if it is bound to a CPU. */
	if (!opening->options->sampling && !target->cpus.len && !target_is_machine(target))
		return open_on_cpu(opening, pid, -1, flags);
	vec_foreach(cpu, &opening->cpus)
		TRY(open_on_cpu(opening, pid, *cpu, flags));
	return NULL;
}

/* The threads that are not attached yet. */
static u32_vec new_threads(const struct opening *opening)
{
	u32_vec tids = { 0 };
	size_t kept = 0;

	target_threads(opening->options->target, &tids);
	vec_foreach(tid, &tids)
		if (!map_get(&opening->attached, *tid))
			tids.items[kept++] = *tid;
	tids.len = kept;
	return tids;
}

static struct error *attach_new_threads(struct opening *opening)
{
	AUTO_VEC u32_vec tids = new_threads(opening);

	vec_foreach(tid, &tids)
		if (set_add(&opening->attached, *tid))
			TRY(open_on(opening, *tid, 0));
	return NULL;
}

/*
 * A thread born meanwhile has inherited counters only if its parent already had them, and nothing
 * tells which. Samples show their counter, so those can be opened again and told apart later.
 * Counts cannot, so there the attach starts over until it has seen no birth.
 */
static struct error *attach(struct opening *opening)
{
	struct counters *counters = opening->counters;
	bool sampling = opening->options->sampling;
	u64 deadline = sampling ? 0 : clock_now(CLOCK_MONOTONIC) + ATTACH_PATIENCE;

	for (int pass = 1;; pass++) {
		TRY(attach_new_threads(opening));
		AUTO_VEC u32_vec late = new_threads(opening);
		bool disturbed = EXCHANGE(opening->disturbed, false);

		if (!late.len && !disturbed)
			break;
		if (pass >= ATTACH_PASSES && clock_now(CLOCK_MONOTONIC) > deadline) {
			if (!sampling)
				log_note(
					"threads are born too fast to attach to them all; up to %zu may be left out",
					late.len + disturbed);
			break;
		}
		counters->may_overlap = sampling;
		if (!sampling || disturbed) {
			counters_close(counters);
			map_free(&opening->attached);
		}
	}
	if (opening->forbidden && !opening->options->quiet)
		log_note(
			"descendants such as %u are left out, as they are another user's or privileged; sudo includes them",
			opening->forbidden);
	vec_foreach(spec, &counters->events->specs)
		if (counters->all.len || spec->unsupported)
			return NULL;
	return error_new("the target exited before it could be watched");
}

static bool kernel_can_inherit(u64 sample_type, bool only_threads)
{
	struct perf_event_attr attr = dummy_attr();

	attr.inherit = 1;
	attr.inherit_thread = only_threads;
	attr.sample_type = sample_type;

	AUTO_CLOSE int fd = perf_event_open(&attr, 0, -1, -1, 0);

	return fd >= 0 || errno != EINVAL;
}

static void choose_inheritance(struct perf_event_attr *attr, const struct counters_options *options)
{
	const struct target *target = options->target;

	attr->inherit = !target_is_machine(target);
	/* Inherited counters can be read in samples from Linux 6.12 on. */
	if (attr->inherit && attr->sample_type & PERF_SAMPLE_READ)
		attr->inherit = kernel_can_inherit(PERF_SAMPLE_READ | PERF_SAMPLE_TID, false);
	if (!attr->inherit || !target->no_inherit)
		return;
	/* Before Linux 5.13 there is no inherit_thread. Samples can be sifted, but not counts. */
	attr->inherit_thread = kernel_can_inherit(0, true);
	attr->inherit = attr->inherit_thread || options->sampling;
}

struct error *counters_open(struct counters *counters, struct event_list *events,
			    const struct counters_options *options)
{
	const struct target *target = options->target;
	AUTO(opening_free) struct opening opening = { counters, options, target_cpus(target) };

	*counters =
		(struct counters){ .events = events,
				   .starts_at_exec = !target_is_machine(target) &&
						     !target_has_tasks(target) && !target->delay };
	if (!events->specs.len)
		return NULL;
	vec_extend_to(&opening.proven, events->specs.len);
	vec_extend_to(&opening.spec_cpus, events->specs.len);
	for (size_t i = 0; i < events->specs.len; i++) {
		struct event_spec *spec = &events->specs.items[i];

		choose_inheritance(&spec->attr, options);
		if (!options->sampling)
			spec->attr.read_format =
				PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		if (spec->pmu && spec->pmu->cpus)
			text_to_numbers(spec->pmu->cpus, &opening.spec_cpus.items[i]);
	}
	if (target->no_inherit && !options->sampling && !events->specs.items[0].attr.inherit)
		log_note(
			"before Linux 5.13, --no-inherit also leaves out threads that start later");
	if (target_has_tasks(target))
		return attach(&opening);
	if (!target->cgroups.len)
		return open_on(&opening, target_is_machine(target) ? -1 : options->workload, 0);
	vec_foreach(name, &target->cgroups) {
		AUTO_CLOSE int cgroup = -1;

		TRY(target_open_cgroup(*name, &cgroup));
		TRY(open_on(&opening, cgroup, PERF_FLAG_PID_CGROUP));
	}
	return NULL;
}

static void request_of_all(const struct counters *counters, unsigned long request)
{
	vec_foreach(counter, &counters->all)
		ioctl(counter->fd, request, 0);
}

/*
 * The kernel turns on a counter's inherited copies one by one. A fork that is under way can copy
 * one that is still off, and pass that on to all later children. A second pass finds those.
 */
void counters_enable(const struct counters *counters)
{
	request_of_all(counters, PERF_EVENT_IOC_ENABLE);
	if (!counters->all.len || !counters->events->specs.items[0].attr.inherit)
		return;
	usleep(FORK_PATIENCE_USEC);
	request_of_all(counters, PERF_EVENT_IOC_ENABLE);
}

void counters_disable(const struct counters *counters)
{
	request_of_all(counters, PERF_EVENT_IOC_DISABLE);
}

struct counter_totals counters_read(const struct counters *counters, u32 spec)
{
	struct counter_totals totals = { 0 };

	vec_foreach(counter, &counters->all) {
		u64 format = counters->events->specs.items[counter->spec].attr.read_format;
		struct {
			u64 count, id, lost;
		} one = { 0 };

		if (counter->spec != spec || format & PERF_FORMAT_GROUP ||
		    read(counter->fd, &one, sizeof(one)) <= 0)
			continue;
		totals.count += one.count;
		totals.lost += one.lost;
		totals.knows_lost = format & FORMAT_LOST;
	}
	return totals;
}

void counters_close(struct counters *counters)
{
	vec_foreach(counter, &counters->all)
		fd_drop(&counter->fd);
	vec_free(&counters->all);
}
