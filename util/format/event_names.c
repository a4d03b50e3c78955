#include "util/format/event_names.h"

#include <stdio.h>

/* clang-format off */
#define HARDWARE(config, ...) { PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, __VA_ARGS__ }
#define SOFTWARE(config, ...) { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, __VA_ARGS__ }
/* clang-format on */

static const struct generic_event simple[] = {
	HARDWARE(CPU_CYCLES, "cycles", "cpu-cycles"),
	HARDWARE(INSTRUCTIONS, "instructions", NULL),
	HARDWARE(CACHE_REFERENCES, "cache-references", NULL),
	HARDWARE(CACHE_MISSES, "cache-misses", NULL),
	HARDWARE(BRANCH_INSTRUCTIONS, "branches", "branch-instructions"),
	HARDWARE(BRANCH_MISSES, "branch-misses", NULL),
	HARDWARE(BUS_CYCLES, "bus-cycles", NULL),
	HARDWARE(STALLED_CYCLES_FRONTEND, "stalled-cycles-frontend", "idle-cycles-frontend"),
	HARDWARE(STALLED_CYCLES_BACKEND, "stalled-cycles-backend", "idle-cycles-backend"),
	HARDWARE(REF_CPU_CYCLES, "ref-cycles", NULL),
	SOFTWARE(CPU_CLOCK, "cpu-clock", NULL),
	SOFTWARE(TASK_CLOCK, "task-clock", NULL),
	SOFTWARE(PAGE_FAULTS, "page-faults", "faults"),
	SOFTWARE(CONTEXT_SWITCHES, "context-switches", "cs"),
	SOFTWARE(CPU_MIGRATIONS, "cpu-migrations", "migrations"),
	SOFTWARE(PAGE_FAULTS_MIN, "minor-faults", NULL),
	SOFTWARE(PAGE_FAULTS_MAJ, "major-faults", NULL),
	SOFTWARE(ALIGNMENT_FAULTS, "alignment-faults", NULL),
	SOFTWARE(EMULATION_FAULTS, "emulation-faults", NULL),
	SOFTWARE(DUMMY, "dummy", NULL),
	SOFTWARE(BPF_OUTPUT, "bpf-output", NULL),
	SOFTWARE(CGROUP_SWITCHES, "cgroup-switches", NULL),
};

bool generic_event_at(size_t index, struct generic_event *out)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",      "branch",    "node" };
	static const char *const outcomes[] = { "loads",        "load-misses", "stores",
						"store-misses", "prefetches",  "prefetch-misses" };

	if (index < ARRAY_SIZE(simple)) {
		*out = simple[index];
		return true;
	}
	size_t cache = (index - ARRAY_SIZE(simple)) / ARRAY_SIZE(outcomes);
	size_t outcome = (index - ARRAY_SIZE(simple)) % ARRAY_SIZE(outcomes);

	if (cache >= ARRAY_SIZE(caches))
		return false;
	*out = (struct generic_event){ .type = PERF_TYPE_HW_CACHE,
				       .config = cache | outcome / 2 << 8 | outcome % 2 << 16 };
	snprintf(out->name, sizeof(out->name), "%s-%s", caches[cache], outcomes[outcome]);
	return true;
}

char *event_name_from_attr(const struct perf_event_attr *attr)
{
	const char *modifier = attr->exclude_kernel == attr->exclude_user ? ""
			       : attr->exclude_kernel                     ? ":u"
									  : ":k";
	struct generic_event known;

	/* On hybrid CPUs the upper half of a generic config names the core type. */
	for (size_t i = 0; generic_event_at(i, &known); i++)
		if (known.type == attr->type && known.config == (u32)attr->config)
			return xasprintf("%s%s", known.name, modifier);
	if (attr->type == PERF_TYPE_RAW)
		return xasprintf("r%llx%s", attr->config, modifier);
	return xasprintf("pmu%u/config=%#llx/%s", attr->type, attr->config, modifier + !!*modifier);
}
