#include "util/export/script.h"

#include "util/base/text.h"
#include "util/format/tracepoint.h"
#include "util/symbols/symbols.h"

enum script_field {
	COMM,
	PID,
	TID,
	CPU,
	TIME,
	PERIOD,
	EVENT,
	TRACE,
	ADDR,
	IP,
	SYM,
	SYMOFF,
	DSO,
	SRCLINE,
	FIELD_COUNT
};

#define FRAME_FIELDS (BIT(IP) | BIT(SYM) | BIT(DSO))

static const char *const field_names[FIELD_COUNT] = { "comm",   "pid",    "tid",   "cpu",    "time",
						      "period", "event",  "trace", "addr",   "ip",
						      "sym",    "symoff", "dso",   "srcline" };

/*
 * Samples wait in batches, so that their new locations can be named in parallel. A source file's
 * name depends on which other files there are. So with lines, one batch holds most recordings.
 */
enum {
	BATCH_SIZE = 16384,
	BATCH_SIZE_WITH_LINES = 1 << 20,
	FLUSH_SIZE = 256 << 10
};

/*
 * A line in a batch. Its heading, all that comes before the frames, is already text. Only the time
 * is left out, since it may depend on which lines are printed.
 */
struct pending {
	u64 ip, time;
	u32 stack; /* 0 for a record that is not a sample */
	u32 fields;
	u32 time_at, heading_end; /* in `headings` */
	bool has_chain;
};

struct frame_lines {
	const char *text;
	size_t size;
};

struct script {
	struct profile *profile;
	const struct script_options *options;
	FILE *out;
	struct tracepoints *tracepoints;
	size_t name_width, events_measured;
	bool started;
	u64 time_base; /* what a relative time counts from; 0 until a time is printed */
	VEC(struct pending) batch;
	struct buffer headings, text;
	VEC(struct frame_lines) lines; /* by location: its frames in a chain */
	struct arena arena;
};

struct error *script_fields_parse(const char *list, struct script_fields *fields)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec words = { 0 };

	text_split(list, &arena, &words);
	vec_foreach(word, &words) {
		char sign = **word == '+' || **word == '-' ? **word : 0;
		const char *name = *word + !!sign;
		size_t field = 0;

		while (field < FIELD_COUNT && strcasecmp(name, field_names[field]))
			field++;
		if (field == FIELD_COUNT)
			return error_hint(
				error_unknown("field", name, field_names, FIELD_COUNT),
				"The fields are comm, pid, tid, cpu, time, period, event, trace, addr, ip, sym, symoff, dso and srcline.");
		if (sign == '-')
			fields->removed |= BIT(field);
		else
			fields->added |= BIT(field);
		fields->only_added |= !sign;
	}
	return NULL;
}

/* The profile may have callers even if they are not shown, for a filter to look at. */
static bool shows_callers(const struct script_options *options)
{
	return !options->hide_call_graph &&
	       (!options->fields.only_added || options->fields.added & FRAME_FIELDS);
}

void script_options_request(const struct script_options *script, struct profile_options *options)
{
	options->keep_addresses = options->events_apart = true;
	options->lines = script->fields.added & BIT(SRCLINE);
	options->leaf_only = !shows_callers(script);
}

static u32 fields_for(const struct script_fields *fields, const struct perf_event_attr *attr,
		      bool has_chain)
{
	bool is_tracepoint = attr->type == PERF_TYPE_TRACEPOINT;
	u32 usual = BIT(COMM) | BIT(TID) | BIT(EVENT) | (is_tracepoint ? BIT(TRACE) : BIT(PERIOD));

	if (!is_tracepoint || has_chain)
		usual |= BIT(IP) | BIT(SYM) | BIT(SYMOFF) | BIT(DSO);
	usual |= (attr->sample_type & PERF_SAMPLE_CPU ? BIT(CPU) : 0) |
		 (attr->sample_type & PERF_SAMPLE_TIME ? BIT(TIME) : 0);
	return ((fields->only_added ? 0 : usual) | fields->added) & ~fields->removed;
}

static void add_padded(struct buffer *out, const char *text, size_t width, const char *after)
{
	buffer_fill(out, ' ', width - MIN(strlen(text), width));
	text_add_safe(out, text);
	buffer_add_text(out, after);
}

static void add_signed(struct buffer *out, s32 value, size_t width, char after)
{
	if (value < 0)
		buffer_printf(out, "%*d", (int)width, value);
	else
		buffer_add_number(out, value, 10, width, ' ');
	vec_push(out, after);
}

static void add_who(struct buffer *out, const char *comm, const struct sample *sample, u32 fields,
		    bool has_chain)
{
	if (fields & BIT(COMM))
		add_padded(out, comm, has_chain ? 0 : 16, " ");
	if (fields & BIT(PID) && fields & BIT(TID))
		buffer_printf(out, "%5d/%-5d ", sample->pid, sample->tid);
	else if (fields & (BIT(PID) | BIT(TID)))
		add_signed(out, fields & BIT(PID) ? sample->pid : sample->tid, 5, ' ');
	if (fields & BIT(CPU) && sample->cpu >= 0) {
		vec_push(out, '[');
		buffer_add_number(out, sample->cpu, 10, 3, '0');
		buffer_add_text(out, "] ");
	}
}

static void add_time(struct script *script, u64 time)
{
	const struct script_options *options = script->options;
	struct buffer *out = &script->text;
	bool fine = options->nanoseconds;

	if (options->time != TIME_AS_RECORDED) {
		u64 base = script->time_base ?: time;

		script->time_base = options->time == TIME_SINCE_FIRST ? base : MAX(time, base);
		time -= MIN(base, time);
	}
	buffer_add_number(out, time / NSEC_PER_SEC, 10, 5, ' ');
	vec_push(out, '.');
	buffer_add_number(out, time % NSEC_PER_SEC / (fine ? 1 : 1000), 10, fine ? 9 : 6, '0');
	buffer_add_text(out, ": ");
}

static const char *name_in_kernel(void *machine, u64 *address)
{
	const struct mapping *mapping = space_find(((struct machine *)machine)->kernel, *address);

	if (!mapping)
		return NULL;

	u64 offset = mapping_offset(mapping, *address);
	struct function_extent function = symbols_find(mapping->binary, offset);

	if (!function.named)
		return NULL;
	*address -= offset - function.start;
	return function.name;
}

static void queue_sample(struct script *script, const struct item *item, u32 stack)
{
	const struct header *header = script->profile->header;
	const struct sample *sample = &item->sample;
	struct buffer *out = &script->headings;
	bool has_chain = sample->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
			 shows_callers(script->options);
	u32 fields = fields_for(&script->options->fields, &sample->event->attr, has_chain);

	/* A stream can bring new events. */
	for (size_t i = script->events_measured; i < header->events.len; i++)
		script->name_width =
			MAX(script->name_width, strlen(event_name(header->events.items[i])));
	script->events_measured = header->events.len;
	add_who(out, item->thread->comm, sample, fields, has_chain);

	u32 time_at = out->len;

	if (fields & BIT(PERIOD)) {
		buffer_add_number(out, sample->period, 10, 10, ' ');
		vec_push(out, ' ');
	}
	if (fields & BIT(EVENT))
		add_padded(out, event_name(sample->event), script->name_width, ": ");
	if (fields & BIT(TRACE) && sample->raw) {
		if (!script->tracepoints)
			script->tracepoints = tracepoints_load(header);
		if (script->tracepoints)
			tracepoints_print(script->tracepoints, sample, name_in_kernel,
					  item->machine, out);
	}
	if (fields & BIT(ADDR))
		buffer_add_number(out, sample->address, 16, 16, ' ');
	vec_push(&script->batch, (struct pending){ sample->ip, sample->time, stack, fields, time_at,
						   out->len, has_chain });
}

static void queue_record(struct script *script, const struct item *item)
{
	const struct profile *profile = script->profile;
	const struct sample *trailer = &item->sample;
	const struct thread *thread =
		map_get_pointer(&profile->pipeline->machines->tasks.threads, (u32)trailer->tid);
	struct buffer *out = &script->headings;
	u32 fields = 0;

	if (trailer->event)
		fields = fields_for(&script->options->fields, &trailer->event->attr, false);
	add_who(out, thread ? thread->comm : "[unknown]", trailer, fields, false);

	u32 time_at = out->len;

	script->options->add_record(profile->header, &item->record, trailer, out);
	vec_push(&script->batch, (struct pending){ .time = trailer->time,
						   .fields = fields & BIT(TIME),
						   .time_at = time_at,
						   .heading_end = out->len });
}

static void add_frame(const struct profile *profile, const struct location *location, u32 index,
		      u32 fields, bool in_chain, struct buffer *out)
{
	const struct frame *frame = &profile->frames.items[index];
	const struct function *function = profile_function(profile, index);
	const struct binary *binary = location->binary;
	u64 offset = location->offset + location->is_return;
	bool relative = in_chain && binary && binary_is_user_elf(binary);

	vec_push(out, in_chain ? '\t' : ' ');
	if (fields & BIT(IP))
		buffer_add_number(out, relative ? offset : location->address, 16, 16, ' ');
	if (fields & BIT(SYM)) {
		vec_push(out, ' ');
		buffer_add_text(out, function->named || !binary ? function->name : "[unknown]");
	}
	if (fields & BIT(SYM) && fields & BIT(SYMOFF) && function->named) {
		buffer_add_text(out, "+0x");
		buffer_add_number(out, offset - location->function_start, 16, 0, 0);
	}
	if (fields & BIT(DSO)) {
		const char *path = binary ? binary->key.path : "[unknown]";

		buffer_add_text(out, " (");
		text_add_safe(out, frame->inlined ? "inlined" : path);
		vec_push(out, ')');
	}
	if (fields & BIT(SRCLINE))
		buffer_printf(out, "\n  %s:%u", source_file_name(frame->file), frame->line);
	if (in_chain)
		vec_push(out, '\n');
}

/* All samples with chains show the same fields of a frame, so its lines are made once. */
static struct frame_lines lines_of(struct script *script, u32 id, u32 fields)
{
	const struct location *location = &script->profile->locations.items[id];
	struct frame_lines *span = &script->lines.items[id];

	if (!span->text) {
		AUTO_VEC struct buffer text = { 0 };

		for (u32 frame = location->first_frame; frame <= location_outer_frame(location);
		     frame++)
			add_frame(script->profile, location, frame, fields, true, &text);
		*span = (struct frame_lines){
			arena_strndup(&script->arena, buffer_text(&text), text.len), text.len
		};
	}
	return *span;
}

static void add_stack(struct script *script, const struct pending *sample)
{
	const struct profile *profile = script->profile;
	const struct stack *stacks = profile->stacks.items, *stack = &stacks[sample->stack];
	struct buffer *out = &script->text;

	if (!sample->has_chain) {
		struct location leaf = profile->locations.items[stack->location];

		/* Each process may have the same code at another address. */
		leaf.address = sample->ip;
		add_frame(profile, &leaf, location_outer_frame(&leaf), sample->fields, false, out);
		return;
	}
	vec_push(out, '\n');
	for (u64 left = script->options->max_frames ?: ~0ULL; stack->parent && left;
	     stack = &stacks[stack->parent], left--) {
		struct frame_lines lines = lines_of(script, stack->location, sample->fields);

		buffer_add(out, lines.text, lines.size);
	}
}

static void write_batch(struct script *script)
{
	struct profile *profile = script->profile;
	const char *headings = buffer_text(&script->headings);
	size_t heading_start = 0;

	if (!script->started && script->options->write_header)
		script->options->write_header(profile->header, script->out);
	script->started = true;
	vec_extend_to(&script->lines, profile->locations.len);
	vec_foreach(sample, &script->batch) {
		size_t start = heading_start;

		heading_start = sample->heading_end;
		if (sample->stack && !profile_keeps(profile, &profile->stacks.items[sample->stack]))
			continue;
		buffer_add(&script->text, headings + start, sample->time_at - start);
		if (sample->fields & BIT(TIME))
			add_time(script, sample->time);
		buffer_add(&script->text, headings + sample->time_at,
			   sample->heading_end - sample->time_at);
		if (sample->fields & FRAME_FIELDS)
			add_stack(script, sample);
		vec_push(&script->text, '\n');
		if (script->text.len >= FLUSH_SIZE)
			buffer_flush(&script->text, script->out);
	}
	buffer_flush(&script->text, script->out);
	script->batch.len = script->headings.len = 0;
}

struct error *script_write(struct profile *profile, const struct script_options *options, FILE *out)
{
	struct script script = { profile, options, out };
	bool is_stream = profile->header->is_stream;
	size_t batch_size = profile->options.lines ? BATCH_SIZE_WITH_LINES : BATCH_SIZE;
	struct item item;

	while (!ferror(out) && pipeline_next(profile->pipeline, &item)) {
		u32 stack = profile_add(profile, &item);

		if (stack)
			queue_sample(&script, &item, stack);
		else if (item.record.type < 64 && options->record_types & BIT(item.record.type))
			queue_record(&script, &item);
		if (script.batch.len == batch_size ||
		    (is_stream && item.record.type == RECORD_FINISHED_ROUND)) {
			profile_settle(profile);
			write_batch(&script);
		}
	}

	struct error *err = profile_finish(profile);

	profile_settle(profile);
	write_batch(&script);
	tracepoints_drop(&script.tracepoints);
	vec_free(&script.batch);
	vec_free(&script.headings);
	vec_free(&script.text);
	vec_free(&script.lines);
	arena_free(&script.arena);
	return err;
}
