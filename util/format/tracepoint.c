#include "util/format/tracepoint.h"

#include <traceevent/event-parse.h>
#include <traceevent/trace-seq.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/base/threads.h"
#include "util/format/event_names.h"
#include "util/format/feature.h"

enum {
	MAX_RAW_SIZE = UINT16_MAX
};

struct format {
	const char *system;
	char *text;
	struct tep_event *parsed;
	bool tried, warned;
};

struct tracepoints {
	struct tep_handle *tep;
	struct map formats; /* by tracepoint id */
	struct arena arena;
	struct trace_seq line;
	kernel_namer *namer;
	void *namer_context;
	u8 raw[2 * MAX_RAW_SIZE + 1]; /* room for any offset and length that a field can claim */
};

/* The value on a "KEY: value" line of a format file. */
static const char *format_value(const char *text, const char *key)
{
	const char *line = strstr(text, key);

	return line ? line + strlen(key) : "";
}

static void read_formats(struct tracepoints *tracepoints, struct cursor *in, const char *system)
{
	for (u32 count = cursor_u32(in); count && !in->overrun; count--) {
		u64 size = cursor_u64(in);
		const char *text = cursor_take(in, size);

		if (!text)
			return;

		struct format *format = arena_alloc(&tracepoints->arena, sizeof(*format));

		format->system = arena_intern(&tracepoints->arena, system);
		format->text = arena_strndup(&tracepoints->arena, text, size);
		map_entry(&tracepoints->formats,
			  strtoull(format_value(format->text, "\nID: "), NULL, 10))
			->pointer = format;
	}
}

/* For a format's %ps and %pS. */
static char *name_function(void *context, unsigned long long *address, char **module)
{
	struct tracepoints *tracepoints = context;

	*module = NULL;
	return (char *)tracepoints->namer(tracepoints->namer_context, address);
}

struct tracepoints *tracepoints_load(const struct header *header)
{
	struct cursor in = feature_body(header, FEATURE_TRACING_DATA);
	const char *magic = cursor_take(&in, strlen(TRACING_MAGIC));

	if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)))
		return NULL;

	struct tracepoints *tracepoints = xcalloc(1, sizeof(*tracepoints));

	tep_set_loglevel(TEP_LOG_NONE);
	tracepoints->tep = tep_alloc();
	tep_set_function_resolver(tracepoints->tep, name_function, tracepoints);
	trace_seq_init(&tracepoints->line);
	cursor_string(&in); /* version */
	cursor_u8(&in);     /* byte order, the file's own */
	tep_set_long_size(tracepoints->tep, cursor_u8(&in) == 4 ? 4 : 8);
	cursor_u32(&in); /* page size */
	for (int i = 0; i < 2; i++) {
		cursor_string(&in); /* header_page, header_event */
		cursor_take(&in, cursor_u64(&in));
	}
	read_formats(tracepoints, &in, "ftrace");
	for (u32 systems = cursor_u32(&in); systems && !in.overrun; systems--)
		read_formats(tracepoints, &in, cursor_string(&in));
	return tracepoints;
}

void tracepoints_free(struct tracepoints *tracepoints)
{
	trace_seq_destroy(&tracepoints->line);
	tep_free(tracepoints->tep);
	map_free(&tracepoints->formats);
	arena_free(&tracepoints->arena);
	free(tracepoints);
}

/* libtraceevent trusts a format's offsets, so keep only those that stay inside `raw`. */
static bool fields_are_sane(const struct tep_format_field *field)
{
	for (; field; field = field->next)
		if ((u32)field->offset > MAX_RAW_SIZE / 2 || (u32)field->size > MAX_RAW_SIZE / 2)
			return false;
	return true;
}

/* libtraceevent would print a probe's s16 of -1 as 65535. */
static char *with_narrow_signs(struct arena *arena, const char *format)
{
	AUTO_VEC struct buffer text = { 0 };

	for (const char *at; (at = strstr(format, "=%d")); format = at + strlen("=%")) {
		buffer_add(&text, format, at + strlen("=%") - format);

		const char *name = strrchr(buffer_text(&text), ' ') ?: "=%";
		AUTO_FREE char *s16 = xasprintf("field:s16%.*s;", (int)strlen(name) - 2, name);
		AUTO_FREE char *s8 = xasprintf("field:s8%.*s;", (int)strlen(name) - 2, name);

		if (strstr(text.items, s16))
			buffer_add_text(&text, "h");
		else if (strstr(text.items, s8))
			buffer_add_text(&text, "hh");
	}
	buffer_add_text(&text, format);
	return arena_printf(arena, "%s", buffer_text(&text));
}

/* Older releases of libtraceevent lack this macro of the kernel's, but have those it stands for. */
static char *with_dynamic_arrays_expanded(struct arena *arena, const char *format)
{
	AUTO_VEC struct buffer text = { 0 };

	for (const char *at; (at = strstr(format, "__print_dynamic_array("));) {
		char field[64], size[16];
		int length = 0;

		sscanf(at, "__print_dynamic_array(%63[^,], %15[0-9])%n", field, size, &length);
		if (!length)
			break;
		buffer_add(&text, format, at - format);
		buffer_printf(
			&text,
			"__print_array(__get_dynamic_array(%s), __get_dynamic_array_len(%s) / %s, %s)",
			field, field, size, size);
		format = at + length;
	}
	buffer_add_text(&text, format);
	return arena_printf(arena, "%s", buffer_text(&text));
}

struct printing {
	struct tracepoints *tracepoints;
	struct format *format;
	struct tep_record record;
};

static void parse_and_print(void *context)
{
	struct printing *printing = context;
	struct tracepoints *tracepoints = printing->tracepoints;
	struct format *format = printing->format;
	struct tep_event *event = NULL;

	if (!EXCHANGE(format->tried, true)) {
		tep_parse_format(tracepoints->tep, &event, format->text, strlen(format->text),
				 format->system);
		if (event && fields_are_sane(event->format.common_fields) &&
		    fields_are_sane(event->format.fields))
			format->parsed = event;
	}
	if (!format->parsed)
		return;
	/* Each kernel may bring helpers that the library lacks. The fields need none. */
	if (format->parsed->flags & TEP_EVENT_FL_FAILED)
		tep_print_fields(&tracepoints->line, printing->record.data, printing->record.size,
				 format->parsed);
	else
		tep_print_event(tracepoints->tep, &tracepoints->line, &printing->record, "%s",
				TEP_PRINT_INFO);
}

/* A format is a small C program, which libtraceevent runs without checks. */
void tracepoints_print(struct tracepoints *tracepoints, const struct sample *sample,
		       kernel_namer *namer, void *context, struct buffer *out)
{
	struct format *format = map_get_pointer(&tracepoints->formats, sample->event->attr.config);
	struct printing printing = {
		tracepoints,
		format,
		{ .data = tracepoints->raw, .size = sample->raw_size, .cpu = sample->cpu }
	};

	if (!format || !sample->raw)
		return;
	if (!format->tried) {
		format->text = with_narrow_signs(&tracepoints->arena, format->text);
		format->text = with_dynamic_arrays_expanded(&tracepoints->arena, format->text);
	}
	tracepoints->namer = namer;
	tracepoints->namer_context = context;
	memcpy(tracepoints->raw, sample->raw, sample->raw_size);
	trace_seq_reset(&tracepoints->line);
	if (guard_call(parse_and_print, &printing) && format->parsed) {
		trace_seq_terminate(&tracepoints->line);

		const char *line = tracepoints->line.buffer;

		/* A list of bare fields starts with a blank. */
		text_add_safe(out,
			      line + (format->parsed->flags & TEP_EVENT_FL_FAILED && *line == ' '));
	} else if (!EXCHANGE(format->warned, true)) {
		log_warning(error_new("some fields of %s are damaged, and left out",
				      event_name(sample->event)));
	}
	memset(tracepoints->raw, 0, sample->raw_size);
}

void tracepoints_name_events(struct header *header)
{
	AUTO(tracepoints_drop) struct tracepoints *tracepoints = NULL;

	vec_foreach(each, &header->events) {
		struct event *event = *each;

		if (event->name || event->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		if (!tracepoints)
			tracepoints = tracepoints_load(header);
		if (!tracepoints)
			return;

		const struct format *format =
			map_get_pointer(&tracepoints->formats, event->attr.config);
		const char *name = format ? format_value(format->text, "name: ") : "";

		if (*name)
			event->name = xasprintf("%s:%.*s", format->system, (int)strcspn(name, "\n"),
						name);
	}
}
