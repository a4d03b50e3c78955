#include "util/profile/filter.h"

#include <ctype.h>

#include "util/format/feature.h"
#include "util/profile/metric.h"

/* Further from the first sample than any recording reaches. */
#define FARTHEST (1ULL << 62)

/* A decimal number in billionths, read exactly. */
static bool read_decimal(const char **text, u64 *billionths)
{
	char *end;

	if (!isdigit((u8)(*text)[0]))
		return false;
	if (__builtin_mul_overflow(strtoull(*text, &end, 10), NSEC_PER_SEC, billionths))
		return false;
	if (*end == '.') {
		end++;
		for (u64 place = NSEC_PER_SEC / 10; isdigit((u8)*end); place /= 10, end++)
			*billionths += (*end - '0') * place;
	}
	*text = end;
	return true;
}

static bool skip(const char **text, char expected)
{
	if (**text != expected)
		return false;
	++*text;
	return true;
}

/* Reads what follows the first "10%" in "10%-20%", or in "10%/2", the second tenth. */
static bool read_share(const char **text, u64 percentage, struct time_range *range)
{
	u64 share = percentage / 100, number;

	if (skip(text, '-')) {
		if (!read_decimal(text, &number) || !skip(text, '%'))
			return false;
		*range = (struct time_range){ share, number / 100, TIME_FRACTION };
	} else {
		u64 nth = 1;

		if (skip(text, '/') && read_decimal(text, &number))
			nth = number / NSEC_PER_SEC;
		*range = (struct time_range){ share * (nth - 1), share * nth, TIME_FRACTION };
	}
	skip(text, ',');
	return range->to <= NSEC_PER_SEC;
}

/* Seconds with a sign. A wait can begin before the first sample. */
static bool read_offset(const char **text, u64 *offset)
{
	bool is_negative = skip(text, '-');

	if (!(is_negative || skip(text, '+')) || !read_decimal(text, offset) || *offset > FARTHEST)
		return false;
	*offset = is_negative ? -*offset : *offset;
	return true;
}

static bool is_range_end(char next)
{
	return !next || next == ' ';
}

static bool read_relative_range(const char **text, struct time_range *range)
{
	*range = (struct time_range){ -FARTHEST, FARTHEST, TIME_RELATIVE };
	if (**text != ',' && !read_offset(text, &range->from))
		return false;
	if (skip(text, ',') && !is_range_end(**text) && !read_offset(text, &range->to))
		return false;
	return is_range_end(**text) && (s64)range->from <= (s64)range->to;
}

static bool read_time_range(const char **text, struct time_range *range)
{
	char sign = (*text)[**text == ','];

	if (sign == '+' || sign == '-')
		return read_relative_range(text, range);
	*range = (struct time_range){ .to = ~0ULL };
	bool has_start = read_decimal(text, &range->from);

	if (has_start && skip(text, '%'))
		return read_share(text, range->from, range) && range->from <= range->to;

	bool has_stop = skip(text, ',') && read_decimal(text, &range->to);

	return (has_start || has_stop) && range->from <= range->to && **text != '+' &&
	       **text != '-';
}

struct error *filter_add_times(struct filter *filter, const char *text)
{
	const char *at = text;

	do {
		struct time_range range;

		at += strspn(at, " ");
		if (!read_time_range(&at, &range))
			return error_hint(
				error_usage("cannot read the time range '%s'", text),
				"Give +START,+STOP in the seconds that the browser shows, START,STOP in those that 'mprof script' prints, or a share such as 25%%-50%%.");
		vec_push(&filter->times, range);
	} while (at[strspn(at, " ")]);
	return NULL;
}

struct error *filter_set_regex(regex_t *regex, bool *is_set, const char *pattern)
{
	char reason[128];

	if (*is_set)
		return error_hint(error_usage("only one pattern of each kind can be given"),
				  "Join them with '|'.");

	int code = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);

	*is_set = !code;
	if (!code)
		return NULL;
	regerror(code, regex, reason, sizeof(reason));
	return error_usage("'%s' is not a regular expression: %s", pattern, reason);
}

bool filter_narrows(const struct filter *filter)
{
	return filter->comms.len || filter->dsos.len || filter->symbols.len || filter->pids.len ||
	       filter->tids.len || filter->cpus.len || filter->times.len || filter->host ||
	       filter->guest || filter->has_focus || filter->has_ignore;
}

void filter_free(struct filter *filter)
{
	vec_free(&filter->events);
	vec_free(&filter->comms);
	vec_free(&filter->dsos);
	vec_free(&filter->symbols);
	vec_free(&filter->pids);
	vec_free(&filter->tids);
	vec_free(&filter->cpus);
	vec_free(&filter->times);
	if (filter->has_focus)
		regfree(&filter->focus);
	if (filter->has_ignore)
		regfree(&filter->ignore);
	arena_free(&filter->strings);
}

static bool allows_name(const name_vec *names, const char *name)
{
	vec_foreach(allowed, names)
		if (!strcmp(*allowed, name))
			return true;
	return !names->len;
}

/* A star also stands for a number, as it does in the name of a pool. */
static bool comm_matches(const char *pattern, const char *comm)
{
	for (; *pattern; pattern++) {
		if (*pattern == '*' && isdigit((u8)*comm))
			comm += strspn(comm, "0123456789");
		else if (*pattern != *comm++)
			return false;
	}
	return !*comm;
}

static bool allows_comm(const name_vec *patterns, const char *comm)
{
	vec_foreach(pattern, patterns)
		if (comm_matches(*pattern, comm))
			return true;
	return !patterns->len;
}

bool filter_names_binary(const char *name, const char *dso, const char *path)
{
	/* A narrow screen shows the kernel's name in this form. */
	if (!strcmp(name, "[kernel]"))
		name = KERNEL_NAME;
	return !strcmp(name, dso) || !strcmp(name, path);
}

static bool allows_binary(const name_vec *names, const char *dso, const char *path)
{
	vec_foreach(name, names)
		if (filter_names_binary(*name, dso, path))
			return true;
	return !names->len;
}

/* Functions that were folded into one are named "a | b", and either name selects them. */
static bool allows_function(const name_vec *names, const char *function)
{
	for (const char *part = function, *end; (end = strstr(part, " | "));
	     part = end + strlen(" | ")) {
		AUTO_FREE char *first = xstrndup(part, end - part);

		if (allows_name(names, first) || allows_name(names, end + strlen(" | ")))
			return true;
	}
	return allows_name(names, function);
}

static bool allows_number(const u32_vec *numbers, u32 number)
{
	return !numbers->len || vec_contains(numbers, number);
}

/* The range in nanoseconds. A share ends just before the next begins, so no sample is in both. */
static struct time_range resolve_range(struct time_range range, const struct header *header,
				       u64 epoch)
{
	struct cursor span = feature_body(header, FEATURE_SAMPLE_TIME);
	u64 first = cursor_u64(&span);
	unsigned __int128 length = cursor_u64(&span) - first + 1;

	if (range.unit == TIME_RELATIVE)
		return (struct time_range){ MAX((s64)(epoch + range.from), 0),
					    MAX((s64)(epoch + range.to), 0) };
	if (range.unit == TIME_ABSOLUTE)
		return range;
	return (struct time_range){ first + length * range.from / NSEC_PER_SEC,
				    first + length * range.to / NSEC_PER_SEC - 1 };
}

/* Of the ranges that reach `time`, the one that starts first; false if there is none. */
static bool next_range(const struct filter *filter, const struct header *header, u64 epoch,
		       u64 time, struct time_range *next)
{
	bool found = false;

	vec_foreach(each, &filter->times) {
		struct time_range range = resolve_range(*each, header, epoch);

		if (range.to >= time && (!found || range.from < next->from)) {
			*next = range;
			found = true;
		}
	}
	return found;
}

bool filter_clip_time(const struct filter *filter, const struct header *header, u64 epoch,
		      struct sample *sample)
{
	if (!filter->times.len)
		return true;

	u64 ended = sample->time, inside = 0;
	u64 began = ended - (event_is_wait(sample->event) ? MIN(sample->period, ended) : 0);
	struct time_range range;

	if (began == ended)
		return next_range(filter, header, epoch, ended, &range) && range.from <= ended;
	/* Ranges may overlap, so each counts only from where the last one stopped. */
	for (u64 at = began; at < ended;) {
		if (!next_range(filter, header, epoch, at + 1, &range) || range.from >= ended)
			break;

		u64 stop = MIN(ended, range.to), start = MIN(MAX(at, range.from), stop);

		inside += stop - start;
		at = stop;
		sample->time = stop;
	}
	sample->period = inside;
	return inside;
}

static bool any_event_has(const struct header *header, u64 field)
{
	vec_foreach(event, &header->events)
		if ((*event)->attr.sample_type & field)
			return true;
	return false;
}

struct error *filter_check(const struct filter *filter, const struct header *header)
{
	if (filter->cpus.len && !any_event_has(header, PERF_SAMPLE_CPU))
		return error_hint(
			error_new("the recording does not say which CPU a sample is from"),
			"Record with mprof, or with 'perf record --sample-cpu'.");
	if (filter->times.len && !any_event_has(header, PERF_SAMPLE_TIME))
		return error_hint(error_new("the recording does not say when a sample was taken"),
				  "Record with mprof, or with 'perf record -T'.");
	vec_foreach(range, &filter->times)
		if (range->unit == TIME_FRACTION && !header->features[FEATURE_SAMPLE_TIME].len)
			return error_hint(
				error_new(
					"the recording does not say how long it is, so --time cannot take a share of it"),
				"Give seconds, or copy it with 'mprof inject -i FILE -o COPY' first.");
	return NULL;
}

bool filter_passes(const struct filter *filter, const struct item *item)
{
	const struct sample *sample = &item->sample;
	bool machine_named = item->machine->pid == HOST_PID ? filter->host : filter->guest;

	return (machine_named || (!filter->host && !filter->guest)) &&
	       allows_number(&filter->pids, sample->pid) &&
	       allows_number(&filter->tids, sample->tid) &&
	       allows_number(&filter->cpus, sample->cpu) &&
	       allows_comm(&filter->comms, item->thread->comm) &&
	       event_is_among(sample->event, &filter->events);
}

bool filter_passes_leaf(const struct filter *filter, const char *symbol, const char *dso,
			const char *path)
{
	return allows_function(&filter->symbols, symbol) && allows_binary(&filter->dsos, dso, path);
}
