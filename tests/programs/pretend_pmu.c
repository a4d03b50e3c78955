/*
 * A library for LD_PRELOAD that stands in for perf_event_open. It refuses what another kernel and
 * PMU would, and opens cpu-clock for each hardware event that they would accept.
 *
 * PRETEND_LINUX  a release, such as 5.10; the newest by default
 * PRETEND_PMU    none, intel (the default), amd, apple, hybrid, hybrid-offline or big-little
 * PRETEND_LOG    a file that gets a line of JSON for each hardware event that is accepted
 *
 * With two types of core, CPU 0 is the big one and the rest are little.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum {
	INTEL_BIG = PERF_TYPE_RAW,
	ARM_BIG = 108,
	LITTLE = 110,
	FORMAT_LOST = 1 << 4
};

long syscall(long number, ...);

static bool is_before(const char *release)
{
	const char *pretended = getenv("PRETEND_LINUX");

	return pretended && strverscmp(pretended, release) < 0;
}

static bool pmu_is(const char *name)
{
	return !strcmp(getenv("PRETEND_PMU") ?: "intel", name);
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static bool is_hardware(const struct perf_event_attr *attr)
{
	return is_generic(attr) || attr->type == INTEL_BIG || attr->type == ARM_BIG ||
	       attr->type == LITTLE;
}

/* The PMU that the event asks for; 0 for any. */
static unsigned pmu_type(const struct perf_event_attr *attr)
{
	return is_generic(attr) ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;
}

static bool is_too_new(const struct perf_event_attr *attr)
{
	return (attr->inherit && attr->sample_type & PERF_SAMPLE_READ && is_before("6.12")) ||
	       (attr->read_format & FORMAT_LOST && is_before("6.0")) ||
	       (attr->inherit_thread && is_before("5.13")) ||
	       (attr->build_id && is_before("5.12")) ||
	       ((attr->ksymbol || attr->bpf_event) && is_before("5.1"));
}

/* Each of these returns an errno, or 0. */
static int ibs_refusal(const struct perf_event_attr *attr)
{
	if (attr->config != PERF_COUNT_HW_CPU_CYCLES)
		return ENOENT;
	if (attr->precise_ip > 2)
		return EOPNOTSUPP;
	if (attr->exclude_guest || attr->exclude_host || attr->exclude_kernel || attr->exclude_user)
		return EINVAL;
	return 0;
}

static int core_type_refusal(const struct perf_event_attr *attr, int cpu)
{
	bool wants_little = pmu_type(attr) == LITTLE;
	bool is_little = cpu > 0 && !pmu_is("hybrid-offline");

	if (!pmu_type(attr))
		return 0;
	if (pmu_is("big-little") && is_generic(attr) && is_before("6.6"))
		return is_before("5.13") ? EINVAL : ENOENT;
	return cpu >= 0 && wants_little != is_little ? ENOENT : 0;
}

static int pmu_refusal(const struct perf_event_attr *attr, int cpu)
{
	if (pmu_is("none"))
		return ENOENT;
	if (pmu_is("amd"))
		return attr->precise_ip ? ibs_refusal(attr) : 0;
	if (pmu_is("apple"))
		return attr->exclude_guest ? 0 : EOPNOTSUPP;
	if (pmu_is("intel"))
		return attr->precise_ip > 2 ? EOPNOTSUPP : 0;
	return core_type_refusal(attr, cpu);
}

static void log_accepted(const struct perf_event_attr *attr, int cpu)
{
	const char *path = getenv("PRETEND_LOG");
	FILE *log = path ? fopen(path, "ae") : NULL;

	if (!log)
		return;
	fprintf(log,
		"{\"pmu\": %u, \"config\": %u, \"cpu\": %d, \"precise_ip\": %d, "
		"\"exclude_guest\": %d, \"lost\": %d, \"build_id\": %d, \"ksymbol\": %d, "
		"\"hardware\": %d}\n",
		pmu_type(attr), (unsigned)attr->config, cpu, attr->precise_ip, attr->exclude_guest,
		!!(attr->read_format & FORMAT_LOST), attr->build_id, attr->ksymbol,
		is_hardware(attr));
	fclose(log);
}

static int refusal(const struct perf_event_attr *attr, int cpu)
{
	if (is_too_new(attr))
		return EINVAL;
	return is_hardware(attr) ? pmu_refusal(attr, cpu) : 0;
}

long syscall(long number, ...)
{
	long (*real)(long number, ...) = dlsym(RTLD_NEXT, "syscall");
	long args[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);
	if (number != SYS_perf_event_open || !args[0])
		return real(number, args[0], args[1], args[2], args[3], args[4], args[5]);

	const struct perf_event_attr *asked = (const struct perf_event_attr *)args[0];
	struct perf_event_attr attr = *asked;
	int cpu = (int)args[2];

	errno = refusal(asked, cpu);
	if (errno)
		return -1;
	if (is_hardware(asked)) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
		attr.precise_ip = 0;
	}

	long fd = real(number, &attr, args[1], args[2], args[3], args[4]);

	if (fd >= 0 && (is_hardware(asked) || asked->mmap))
		log_accepted(asked, cpu);
	return fd;
}

/* The programs that mprof starts run without the stand-in. */
__attribute__((constructor)) static void stay_in_this_process(void)
{
	unsetenv("LD_PRELOAD");
}
