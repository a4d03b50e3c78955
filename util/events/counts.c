#include "util/events/counts.h"

#include <math.h>
#include <unistd.h>

#include "util/base/proc.h"
#include "util/base/text.h"

#define CACHE_MISS ((u64)PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

void mean_add(struct mean *mean, double value)
{
	double deviation = value - mean->value;

	mean->value += deviation / ++mean->count;
	mean->squares += deviation * (value - mean->value);
}

double mean_error(const struct mean *mean)
{
	return mean->count > 1 ? sqrt(mean->squares / (mean->count - 1) / mean->count) : 0;
}

static void add_rows(struct counts *counts, const char *part)
{
	vec_foreach(spec, &counts->events->specs) {
		struct counts_row row = { spec, part, spec->unit ?: "", spec->unit_scale ?: 1 };

		if (event_is_clock(&spec->attr))
			row = (struct counts_row){ spec, part, "msec", 1e-6 };
		vec_push(&counts->rows, row);
	}
}

void counts_init(struct counts *counts, const struct event_list *events,
		 const struct target *target, enum count_split split)
{
	/* A task's counter on one CPU also waits while the task is elsewhere. */
	*counts = (struct counts){ events, split,
				   .extrapolates = !target_has_tasks(target) || !target->cpus.len };
	if (split == SPLIT_NONE)
		add_rows(counts, NULL);
}

static const char *name_part(struct counts *counts, const struct counter *counter)
{
	if (counts->split == SPLIT_BY_CPU)
		return arena_printf(&counts->names, "CPU%d", counter->cpu);

	AUTO_FREE char *comm = proc_thread_name(counter->tid, counter->tid);

	return arena_printf(&counts->names, "%s-%d",
			    text_intern_safe(&counts->names, comm ?: "[exited]"), counter->tid);
}

/* The index of the row that a counter adds to. The first counter of a part makes its rows. */
static size_t row_of(struct counts *counts, const struct counter *counter)
{
	if (counts->split == SPLIT_NONE)
		return counter->spec;

	int id = counts->split == SPLIT_BY_CPU ? counter->cpu : counter->tid;
	size_t first = (map_number(&counts->parts, id) - 1) * counts->events->specs.len;

	if (first == counts->rows.len)
		add_rows(counts, name_part(counts, counter));
	return first + counter->spec;
}

void counts_read(struct counts *counts, const struct counters *counters)
{
	AUTO_FREE struct raw_count *sums = xcalloc(counts->rows.len, sizeof(*sums));
	AUTO_FREE bool *answered = xcalloc(counts->rows.len, sizeof(*answered));

	vec_foreach(counter, &counters->all) {
		size_t row = row_of(counts, counter);
		struct raw_count one, *sum = &sums[row];

		/* A pinned event that found no room reads as empty. */
		if (read(counter->fd, &one, sizeof(one)) != sizeof(one))
			continue;
		*sum = (struct raw_count){ sum->value + one.value, sum->enabled + one.enabled,
					   sum->running + one.running };
		answered[row] = true;
	}
	for (size_t i = 0; i < counts->rows.len; i++) {
		struct counts_row *row = &counts->rows.items[i];

		if (!answered[i] || row->spec->timer)
			continue;
		struct raw_count before = EXCHANGE(row->last, sums[i]);
		double enabled = (double)(sums[i].enabled - before.enabled);
		double running = (double)(sums[i].running - before.running);
		double count = (double)(sums[i].value - before.value) * row->unit_scale;

		if (!counts->extrapolates)
			enabled = running;
		mean_add(&row->enabled, enabled);
		mean_add(&row->running, running);
		/* If it was never even enabled, the target slept, and zero is the truth. */
		if (running || !enabled)
			mean_add(&row->count,
				 running < enabled ? count * enabled / running : count);
	}
}

void counts_add_time(struct counts *counts, enum timer timer, double seconds)
{
	struct mean *times[] = { [TIMER_ELAPSED] = &counts->elapsed,
				 [TIMER_USER] = &counts->user,
				 [TIMER_SYSTEM] = &counts->system };

	mean_add(times[timer], seconds);
	if (timer == TIMER_ELAPSED)
		vec_push(&counts->each_elapsed, seconds);
	vec_foreach(row, &counts->rows)
		if (row->spec->timer == timer)
			mean_add(&row->count, seconds * NSEC_PER_SEC);
}

void counts_rewind(struct counts *counts, const struct counters *counters)
{
	/* A thread's name can be read only while it lives. */
	vec_foreach(counter, &counters->all)
		row_of(counts, counter);
	vec_foreach(row, &counts->rows)
		row->last = (struct raw_count){ 0 };
}

void counts_clear(struct counts *counts)
{
	vec_foreach(row, &counts->rows)
		row->count = row->enabled = row->running = (struct mean){ 0 };
	counts->elapsed = (struct mean){ 0 };
	counts->each_elapsed.len = 0;
}

/* The first of the rows that are of the same part as this one. */
static const struct counts_row *first_of_part(const struct counts *counts,
					      const struct counts_row *row)
{
	return row - (row->spec - counts->events->specs.items);
}

/* The count of the generic event with this config, on the same cores and in the same modes. */
static double count_of_sibling(const struct counts *counts, const struct counts_row *row,
			       u32 config)
{
	const struct counts_row *rows = first_of_part(counts, row);
	const struct perf_event_attr *attr = &row->spec->attr;

	for (size_t i = 0; i < counts->events->specs.len; i++) {
		const struct perf_event_attr *other = &rows[i].spec->attr;

		if (other->type == attr->type &&
		    other->config == ((attr->config & ~(u64)PERF_HW_EVENT_MASK) | config) &&
		    other->exclude_user == attr->exclude_user &&
		    other->exclude_kernel == attr->exclude_kernel)
			return rows[i].count.value;
	}
	return 0;
}

static struct derived derive_ratio(const struct counts *counts, const struct counts_row *row)
{
	static const struct {
		u32 part, whole;
		const char *unit;
	} ratios[] = {
		{ PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, "insn per cycle" },
		{ PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		  "of all branches" },
		{ PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, "of all cache refs" },
		{ PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES,
		  "frontend cycles idle" },
		{ PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES,
		  "backend cycles idle" },
	};
	const struct perf_event_attr *attr = &row->spec->attr;
	u32 config = attr->config;
	const char *unit = "of all accesses";
	double whole = 0;

	if (attr->type == PERF_TYPE_HW_CACHE && config & CACHE_MISS)
		whole = count_of_sibling(counts, row, config & ~CACHE_MISS);
	for (size_t i = 0; attr->type == PERF_TYPE_HARDWARE && i < ARRAY_SIZE(ratios); i++) {
		if (ratios[i].part == config) {
			whole = count_of_sibling(counts, row, ratios[i].whole);
			unit = ratios[i].unit;
		}
	}
	if (!whole)
		return (struct derived){ 0 };

	bool is_percent = config != PERF_COUNT_HW_INSTRUCTIONS;

	return (struct derived){ row->count.value / whole * (is_percent ? 100 : 1), unit,
				 is_percent, 2 };
}

static double cpu_seconds(const struct counts *counts, const struct counts_row *row)
{
	const struct counts_row *rows = first_of_part(counts, row);

	for (size_t i = 0; i < counts->events->specs.len; i++)
		if (event_is_clock(&rows[i].spec->attr))
			return rows[i].count.value / 1000;
	return 0;
}

struct derived counts_derive(const struct counts *counts, const struct counts_row *row)
{
	static const char *const rates[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	const struct perf_event_attr *attr = &row->spec->attr;
	struct derived ratio = derive_ratio(counts, row);
	double seconds = cpu_seconds(counts, row);
	size_t prefix = 0;

	if (!row->count.count)
		return (struct derived){ 0 };
	if (event_is_clock(attr) && counts->elapsed.value)
		return (struct derived){ row->count.value / 1000 / counts->elapsed.value,
					 "CPUs utilized", false, 3 };
	if (ratio.unit || !seconds || *row->unit)
		return ratio;

	double rate = row->count.value / seconds;

	if (attr->type == PERF_TYPE_HARDWARE && (u32)attr->config == PERF_COUNT_HW_CPU_CYCLES)
		return (struct derived){ rate / 1e9, "GHz", false, 3 };
	for (; rate >= 1000 && prefix + 1 < ARRAY_SIZE(rates); prefix++)
		rate /= 1000;
	return (struct derived){ rate, rates[prefix], false, 3 };
}

void counts_free(struct counts *counts)
{
	vec_free(&counts->rows);
	vec_free(&counts->each_elapsed);
	map_free(&counts->parts);
	arena_free(&counts->names);
}
