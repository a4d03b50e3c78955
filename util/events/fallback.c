#include "util/events/fallback.h"

#include <errno.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/events/refusal.h"
#include "util/format/sample.h"

/* IBS, which takes AMD's precise samples, can exclude nothing. */
static bool include_guests(struct event_spec *spec)
{
	if (spec->chose_guest || !spec->attr.exclude_guest)
		return false;
	spec->attr.exclude_guest = 0;
	return true;
}

/* Apple's PMUs cannot count in a guest. */
static bool exclude_guests(struct event_spec *spec)
{
	if (spec->chose_guest || spec->attr.exclude_guest)
		return false;
	spec->attr.exclude_guest = 1;
	return true;
}

/* An older arm64 kernel cannot bind a generic event to one type of core, but can a raw one. */
static bool use_raw_event(struct event_spec *spec)
{
	if (spec->opens_raw || !spec->pmu)
		return false;
	spec->opens_raw = pmu_find_arm_event(spec->pmu, &spec->attr, &spec->raw_config);
	return spec->opens_raw;
}

static bool drop_lost_count(struct event_spec *spec)
{
	bool had_it = spec->attr.read_format & FORMAT_LOST;

	spec->attr.read_format &= ~FORMAT_LOST;
	return had_it;
}

static bool drop_build_ids(struct event_spec *spec)
{
	bool had_it = spec->attr.build_id;

	spec->attr.build_id = 0;
	return had_it;
}

static bool drop_kernel_symbols(struct event_spec *spec)
{
	bool had_it = spec->attr.ksymbol;

	spec->attr.ksymbol = 0;
	return had_it;
}

static bool lower_precision(struct event_spec *spec)
{
	if (!spec->max_precise || !spec->attr.precise_ip)
		return false;
	spec->attr.precise_ip--;
	return true;
}

/*
 * Each gives up one thing, and returns false if the event does not have it. A row is used only
 * when no combination of the rows above it helps, so what is missed least comes first.
 */
static bool (*const fallbacks[])(struct event_spec *spec) = {
	include_guests,      /* AMD */
	exclude_guests,      /* Apple */
	use_raw_event,       /* before Linux 6.6 */
	drop_lost_count,     /* before 6.0 */
	drop_build_ids,      /* before 5.12 */
	drop_kernel_symbols, /* before 5.1 */
	lower_precision,     /* for the P modifier */
};

int event_open(struct event_spec *spec, struct event_scope scope)
{
	spec->attr.size = sizeof(spec->attr);

	struct perf_event_attr attr = spec->attr;

	if (spec->opens_raw) {
		attr.type = spec->pmu->type;
		attr.config = spec->raw_config;
	}
	return perf_event_open(&attr, scope.pid, scope.cpu, scope.leader, scope.flags);
}

/*
 * The kernel does not say what it objects to, so this tries every combination of the first `rows`
 * fallbacks. If all fail, the spec is as it was.
 */
static int open_with_rows(struct event_spec *spec, struct event_scope scope, size_t rows)
{
	if (!rows)
		return event_open(spec, scope);

	struct event_spec attempt = *spec;
	int fd, cause;

	do {
		fd = open_with_rows(&attempt, scope, rows - 1);
		cause = errno;
	} while (fd < 0 && refusal_means_unsupported(cause) && fallbacks[rows - 1](&attempt));
	if (fd >= 0)
		*spec = attempt;
	errno = cause;
	return fd;
}

int event_open_with_fallbacks(struct event_spec *spec, struct event_scope scope)
{
	struct event_spec attempt = *spec;

	if (attempt.max_precise)
		attempt.attr.precise_ip = MAX_PRECISION;

	int fd = open_with_rows(&attempt, scope, ARRAY_SIZE(fallbacks));

	if (fd >= 0)
		*spec = attempt;
	return fd;
}

bool event_leave_out_kernel(struct event_list *events, struct event_spec *spec)
{
	if (spec->chose_privilege || spec->attr.exclude_kernel)
		return false;
	spec->attr.exclude_kernel = spec->attr.exclude_hv = spec->attr.exclude_callchain_kernel = 1;
	event_name_modifier(events, spec, "u");
	return true;
}

bool event_can_be_sampled(struct event_spec spec)
{
	/* Only the counter is in question, so ask for nothing that might be refused by itself. */
	spec.attr = (struct perf_event_attr){ .type = spec.attr.type,
					      .config = spec.attr.config,
					      .sample_period = NSEC_PER_MSEC,
					      .disabled = 1,
					      .exclude_kernel = 1,
					      .exclude_hv = 1 };
	spec.chose_guest = spec.max_precise = false;

	AUTO_CLOSE int fd =
		event_open_with_fallbacks(&spec, (struct event_scope){ .cpu = -1, .leader = -1 });

	return fd >= 0 || !refusal_means_unsupported(errno);
}

void event_list_fall_back_to_clock(struct event_list *events)
{
	vec_foreach(spec, &events->specs) {
		struct perf_event_attr *attr = &spec->attr;
		const char *asked = spec->name;

		if (attr->type != PERF_TYPE_HARDWARE || attr->config != PERF_COUNT_HW_CPU_CYCLES ||
		    spec->pmu || event_can_be_sampled(*spec))
			continue;
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		if (!spec->chose_name)
			spec->name = arena_printf(&events->arena, "cpu-clock%s",
						  asked + strcspn(asked, ":/"));
		log_note("this machine has no PMU that can sample %s, so the event is %s", asked,
			 spec->chose_name ? "cpu-clock" : spec->name);
	}
}
