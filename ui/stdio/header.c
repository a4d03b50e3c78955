/* Prints the facts in a recording's header, as comment lines. */
#include "ui/stdio/stdio.h"

#include "util/base/text.h"
#include "util/format/feature.h"

static void add_line(struct buffer *out, const char *key, const char *value)
{
	if (!*value)
		return;
	buffer_printf(out, "# %s : ", key);
	text_add_safe(out, value);
	vec_push(out, '\n');
}

static void add_time(const struct header *header, struct buffer *out)
{
	struct cursor span = feature_body(header, FEATURE_SAMPLE_TIME);
	u64 first = cursor_u64(&span), last = cursor_u64(&span);

	add_line(out, "captured on", feature_date(header).text);
	if (!last)
		return;
	buffer_printf(out, "# time of first sample : %llu.%06llu\n", first / NSEC_PER_SEC,
		      first % NSEC_PER_SEC / 1000);
	buffer_printf(out, "# time of last sample : %llu.%06llu\n", last / NSEC_PER_SEC,
		      last % NSEC_PER_SEC / 1000);
	add_line(out, "sample duration", text_duration(last - first).text);
}

static void add_machine(const struct header *header, struct buffer *out)
{
	struct cursor cpus = feature_body(header, FEATURE_CPU_COUNT),
		      memory = feature_body(header, FEATURE_TOTAL_MEMORY);

	add_line(out, "hostname", feature_text(header, FEATURE_HOSTNAME));
	add_line(out, "os release", feature_text(header, FEATURE_OS_RELEASE));
	add_line(out, "arch", feature_text(header, FEATURE_ARCH));
	add_line(out, "cpudesc", feature_text(header, FEATURE_CPU_DESCRIPTION));
	if (cpus.left)
		add_line(out, "nrcpus online", text_count(cursor_u64(&cpus) >> 32).text);
	if (memory.left)
		add_line(out, "total memory", text_size(cursor_u64(&memory) * 1024).text);
}

static const char *kind_of_stacks(const struct event *event)
{
	if (event_has_stack_dumps(event))
		return "stack dumps";
	return event->attr.sample_type & PERF_SAMPLE_CALLCHAIN ? "call chains" : "no stacks";
}

void stdio_header(const struct header *header, FILE *out)
{
	AUTO_VEC struct buffer text = { 0 }, value = { 0 };
	struct cursor arguments = feature_body(header, FEATURE_COMMAND_LINE);

	add_time(header, &text);
	add_machine(header, &text);
	add_line(&text, "recorder version", feature_text(header, FEATURE_VERSION));
	for (u32 count = cursor_u32(&arguments); count && !arguments.overrun; count--)
		buffer_printf(&value, "%s%s", value.len ? " " : "",
			      feature_read_string(&arguments));
	add_line(&text, "cmdline", buffer_text(&value));
	vec_foreach(event, &header->events) {
		const struct perf_event_attr *attr = &(*event)->attr;

		value.len = 0;
		buffer_printf(&value, "%s, %s %llu, %s", event_name(*event),
			      attr->freq ? "frequency" : "period", attr->sample_period,
			      kind_of_stacks(*event));
		add_line(&text, "event", buffer_text(&value));
	}
	add_line(&text, "compressed", header->features[FEATURE_COMPRESSED].len ? "zstd" : "");
	buffer_flush(&text, out);
}
