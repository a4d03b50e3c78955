#include "util/events/refusal.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/proc.h"
#include "util/base/text.h"

#define SYSCTL "/proc/sys/kernel/"

int perf_event_open(struct perf_event_attr *attr, int pid, int cpu, int group, unsigned long flags)
{
	attr->size = sizeof(*attr);
	return syscall(SYS_perf_event_open, attr, pid, cpu, group, flags | PERF_FLAG_FD_CLOEXEC);
}

int perf_event_paranoid(void)
{
	return file_number(SYSCTL "perf_event_paranoid", 2);
}

u64 perf_event_max_rate(void)
{
	return file_number(SYSCTL "perf_event_max_sample_rate", 100000);
}

bool refusal_means_unsupported(int cause)
{
	return cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV || cause == ENXIO ||
	       cause == EINVAL;
}

/* The kernel itself would answer a null attr with EFAULT, or at worst with EACCES. */
static bool call_is_filtered(void)
{
	return syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0) < 0 &&
	       (errno == EPERM || errno == ENOSYS);
}

static struct error *needs_paranoid(struct error *err, int most)
{
	return error_hint(
		err,
		"Run mprof with sudo, or allow it until the next boot: sudo sysctl kernel.perf_event_paranoid=%d",
		most);
}

static struct error *explain_denial(const struct event_spec *spec, int pid)
{
	int paranoid = perf_event_paranoid();

	if (access(SYSCTL "perf_event_paranoid", F_OK) && !access(SYSCTL, F_OK))
		return error_new("this kernel was built without perf events (CONFIG_PERF_EVENTS)");
	if (call_is_filtered())
		return error_hint(
			error_new(
				"a seccomp filter, such as a container's, blocks perf_event_open"),
			"Start the container with: docker run --cap-add PERFMON (or --security-opt seccomp=unconfined)");
	if (paranoid > 2)
		return needs_paranoid(
			error_new("this system forbids profiling: kernel.perf_event_paranoid is %d",
				  paranoid),
			pid < 0 ? 0 : 2);
	if (pid < 0 && paranoid > 0)
		return needs_paranoid(
			error_new(
				"no permission to watch whole CPUs: kernel.perf_event_paranoid is %d",
				paranoid),
			0);
	if (pid > 0 && !proc_thread_is_gone(pid) && !proc_is_own(pid))
		return error_hint(
			error_new(
				"no permission to watch process %d: it is another user's, or privileged",
				pid),
			"Run mprof with sudo.");
	if (!spec->attr.exclude_kernel && paranoid > 1)
		return needs_paranoid(
			error_new(
				"no permission to watch %s in the kernel: kernel.perf_event_paranoid is %d",
				spec->name, paranoid),
			1);
	if (spec->attr.type == PERF_TYPE_TRACEPOINT && paranoid > -1 && geteuid())
		return needs_paranoid(
			error_new("no permission to record the fields of %s", spec->name), -1);
	return error_hint(
		error_new("no permission to open %s", spec->name),
		"A security module or a container's filter may forbid it. Try sudo, or --cap-add PERFMON.");
}

bool has_hardware_counters(void)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC pmu_vec pmus = pmus_list(&arena);

	vec_foreach(pmu, &pmus)
		if (pmu->is_core || pmu->type == PERF_TYPE_RAW)
			return true;
	return false;
}

static struct error *explain_unsupported(const struct event_spec *spec, int pid, int cause)
{
	const struct perf_event_attr *attr = &spec->attr;
	u64 max_rate = perf_event_max_rate();

	if (attr->freq && attr->sample_freq > max_rate)
		return error_hint(
			error_new("%llu Hz is above the kernel's limit of %llu", attr->sample_freq,
				  max_rate),
			"Use -F %llu, or raise the limit: sudo sysctl kernel.perf_event_max_sample_rate=%llu",
			max_rate, attr->sample_freq);
	if (event_is_hardware(attr) && !has_hardware_counters())
		return error_hint(
			error_new("cannot open %s: this machine has no PMU, as is usual in a VM",
				  spec->name),
			"Use -e cpu-clock, or turn on the VM's virtual PMU.");
	if (pmu_is_machine_wide(spec->pmu) && pid >= 0)
		return error_hint(error_new("cannot open %s: it counts for the whole machine only",
					    spec->name),
				  "Use -a.");

	struct error *err = error_new("cannot open %s: %s", spec->name,
				      cause == EINVAL ? "the kernel rejects its settings"
						      : "this machine does not support it");

	if (attr->precise_ip)
		return error_hint(err, "Try it without the p modifier.");
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return error_hint(
			err,
			"The address must be aligned to a length of 1, 2, 4 or 8; x86 cannot watch reads alone.");
	if (spec->is_member)
		return error_hint(err, "A group must fit the PMU's counters all at once.");
	return error_hint(
		err, "%s'mprof list' shows what works here.",
		attr->sample_period ? "Some events can only be counted, with 'mprof stat'. " : "");
}

struct error *refusal_explain(const struct event_spec *spec, int pid, int cause)
{
	struct rlimit files;
	struct error *err;

	if (cause == EACCES || cause == EPERM || cause == ENOSYS) {
		err = explain_denial(spec, pid);
	} else if (refusal_means_unsupported(cause)) {
		err = explain_unsupported(spec, pid, cause);
	} else if (cause == EMFILE && !getrlimit(RLIMIT_NOFILE, &files)) {
		err = error_hint(
			error_new(
				"each thread needs a descriptor for each CPU and event, and the limit is %s",
				text_count(files.rlim_max).text),
			"Raise the hard limit (ulimit -Hn), or watch the whole machine with -a.");
	} else if (cause == ENOSPC) {
		err = error_new("cannot open %s: the CPU has no breakpoint register left",
				spec->name);
	} else {
		err = error_new("cannot open %s: %s", spec->name, strerror(cause));
	}
	err->code = cause;
	return err;
}
