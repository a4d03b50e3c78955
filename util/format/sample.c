#include "util/format/sample.h"

#include "util/base/cursor.h"

#define BRANCH_COUNTERS BIT(19)
#define BRANCH_ENTRY_WORDS 3

#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define BEFORE_PERIOD (BEFORE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define TRAILER_FROM_ID \
	(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TRAILER_FROM_TIME (PERF_SAMPLE_TIME | TRAILER_FROM_ID)
#define TRAILER (PERF_SAMPLE_TID | TRAILER_FROM_TIME)

static size_t words(u64 fields)
{
	return __builtin_popcountll(fields);
}

/* Word `index` of the record's body, counted from its end if negative; 0 if there is none. */
static u64 word_at(const struct record *record, s64 index)
{
	s64 at = (index < 0 ? (s64)record->size : 8) + 8 * index;

	return at >= 8 && at + 8 <= (s64)record->size ? *(const unaligned_u64 *)(record->bytes + at)
						      : 0;
}

static struct event *event_of(const struct header *header, const struct record *record)
{
	if (!header->events.len)
		return NULL;

	struct event *first = header->events.items[0];
	u64 fields = first->attr.sample_type, id = 0;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;

	if (header->events.len == 1)
		return first;
	if (fields & PERF_SAMPLE_IDENTIFIER)
		id = word_at(record, is_sample ? 0 : -1);
	else if (fields & PERF_SAMPLE_ID)
		id = word_at(record, is_sample ? words(fields & BEFORE_ID)
					       : -words(fields & TRAILER_FROM_ID));

	struct event *event = id ? map_get_pointer(&header->event_by_id, id) : first;

	return event || is_sample ? event : first;
}

u64 record_time(const struct header *header, const struct record *record)
{
	const struct event *event =
		record->type < RECORD_FIRST_USER_TYPE ? event_of(header, record) : NULL;

	/* Without trailers only samples have times, and sorting by them would misplace the rest. */
	if (!event || !event->attr.sample_id_all || !(event->attr.sample_type & PERF_SAMPLE_TIME))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		return word_at(record, words(event->attr.sample_type & BEFORE_TIME));
	return word_at(record, -words(event->attr.sample_type & TRAILER_FROM_TIME));
}

/* The one-word fields, which samples and trailers hold in the same order. */
static void read_words(struct cursor *in, u64 fields, struct sample *sample)
{
	if (fields & PERF_SAMPLE_IP)
		sample->ip = cursor_u64(in);
	if (fields & PERF_SAMPLE_TID) {
		sample->pid = cursor_u32(in);
		sample->tid = cursor_u32(in);
	}
	if (fields & PERF_SAMPLE_TIME)
		sample->time = cursor_u64(in);
	if (fields & PERF_SAMPLE_ADDR)
		sample->address = cursor_u64(in);
	if (fields & PERF_SAMPLE_ID)
		sample->id = cursor_u64(in);
	if (fields & PERF_SAMPLE_STREAM_ID)
		cursor_u64(in);
	if (fields & PERF_SAMPLE_CPU)
		sample->cpu = (s32)cursor_u64(in);
	if (fields & PERF_SAMPLE_PERIOD)
		sample->period = cursor_u64(in);
}

static void write_words(struct buffer *out, u64 fields, const struct sample *sample)
{
	const struct {
		u64 field, value;
	} all[] = {
		{ PERF_SAMPLE_IP, sample->ip },
		{ PERF_SAMPLE_TID, pair_key(sample->tid, sample->pid) },
		{ PERF_SAMPLE_TIME, sample->time },
		{ PERF_SAMPLE_ADDR, sample->address },
		{ PERF_SAMPLE_ID, sample->id },
		{ PERF_SAMPLE_STREAM_ID, sample->id },
		{ PERF_SAMPLE_CPU, (u32)sample->cpu },
		{ PERF_SAMPLE_PERIOD, sample->period },
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (fields & all[i].field)
			buffer_add_u64(out, all[i].value);
}

static size_t time_words(u64 format)
{
	return words(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static size_t counter_words(u64 format)
{
	return 1 + words(format & (PERF_FORMAT_ID | FORMAT_LOST));
}

static void read_counts(struct cursor *in, u64 format, struct sample *sample)
{
	sample->counts = (const unaligned_u64 *)in->at;
	u64 count = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;

	cursor_take_array(in, time_words(format), sizeof(u64));
	cursor_take_array(in, count, counter_words(format) * sizeof(u64));
}

bool sample_count_at(const struct sample *sample, size_t index, u64 *value, u64 *id)
{
	u64 format = sample->event->attr.read_format;
	bool group = format & PERF_FORMAT_GROUP;

	if (!sample->counts || !(format & PERF_FORMAT_ID) ||
	    index >= (group ? sample->counts[0] : 1))
		return false;

	const unaligned_u64 *after_times = sample->counts + 1 + time_words(format);
	const unaligned_u64 *member = after_times + index * counter_words(format);

	*value = group ? member[0] : sample->counts[0];
	*id = group ? member[1] : after_times[0];
	return true;
}

static void skip_branches(struct cursor *in, u64 branch_type)
{
	u64 count = cursor_u64(in);

	if (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		cursor_u64(in);
	cursor_take_array(in, count,
			  (BRANCH_ENTRY_WORDS + !!(branch_type & BRANCH_COUNTERS)) * sizeof(u64));
}

static void read_dump(struct cursor *in, const struct perf_event_attr *attr, struct sample *sample)
{
	if (attr->sample_type & PERF_SAMPLE_REGS_USER)
		sample->registers_abi = cursor_u64(in);
	if (sample->registers_abi)
		sample->registers =
			cursor_take_array(in, words(attr->sample_regs_user), sizeof(u64));

	u64 reserved = attr->sample_type & PERF_SAMPLE_STACK_USER ? cursor_u64(in) : 0;

	if (reserved) {
		sample->stack = cursor_take(in, reserved);
		u64 valid = cursor_u64(in);

		sample->stack_size = MIN(valid, reserved);
	}
}

bool sample_parse(const struct header *header, const struct record *record, struct sample *sample)
{
	struct cursor in = cursor_over(record->bytes + 8, record->size - 8);

	*sample = (struct sample){
		.pid = -1, .tid = -1, .cpu = -1, .cpumode = record_cpumode(record)
	};
	sample->event = record->type < RECORD_FIRST_USER_TYPE ? event_of(header, record) : NULL;
	if (!sample->event)
		return true;

	const struct perf_event_attr *attr = &sample->event->attr;
	u64 fields = attr->sample_type;

	if (record->type != PERF_RECORD_SAMPLE) {
		fields &= attr->sample_id_all ? TRAILER : 0;
		cursor_take(&in, in.left - words(fields) * sizeof(u64));
		read_words(&in, fields, sample);
		if (fields & PERF_SAMPLE_IDENTIFIER)
			sample->id = cursor_u64(&in);
		return !in.overrun;
	}
	sample->period = attr->sample_period;
	if (fields & PERF_SAMPLE_IDENTIFIER)
		sample->id = cursor_u64(&in);
	read_words(&in, fields, sample);
	if (fields & PERF_SAMPLE_READ)
		read_counts(&in, attr->read_format, sample);
	sample->chain_span.start = record->size - in.left;
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		sample->chain.len = cursor_u64(&in);
		sample->chain.entries = cursor_take_array(&in, sample->chain.len, sizeof(u64));
	}
	sample->chain_span.end = record->size - in.left;
	if (fields & PERF_SAMPLE_RAW) {
		sample->raw_size = cursor_u32(&in);
		sample->raw = cursor_take(&in, sample->raw_size);
	}
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&in, attr->branch_sample_type);
	sample->dump_span.start = record->size - in.left;
	read_dump(&in, attr, sample);
	sample->dump_span.end = record->size - in.left;
	return !in.overrun;
}

/*
 * A chain is a series of contexts, each a marker and then addresses. A context's first address is
 * exact. The others are return addresses, and the call is in the byte before.
 */
size_t sample_list_addresses(const struct sample *sample, struct chain chain, u64_vec *out)
{
	bool leaf_in_kernel = sample_in_kernel(sample), in_kernel = leaf_in_kernel;
	bool has_ip = sample->event->attr.sample_type & PERF_SAMPLE_IP;
	size_t kernel_frames = has_ip && leaf_in_kernel, len = has_ip;
	const unaligned_u64 *entry = chain.entries, *end = chain.len ? entry + chain.len : entry;

	out->len = 0;
	vec_reserve(out, chain.len + 1);
	u64 *addresses = out->items;

	addresses[0] = sample->ip;
	while (entry < end) {
		for (; entry < end && chain_is_marker(*entry); entry++)
			in_kernel = *entry == (u64)PERF_CONTEXT_KERNEL && len == kernel_frames;
		if (entry == end)
			break;
		/* The sample's own address is more precise than the first of the chain. */
		if (!has_ip || in_kernel != leaf_in_kernel)
			addresses[len++] = *entry;
		has_ip = false;
		for (entry++; entry < end && !chain_is_marker(*entry); entry++)
			addresses[len++] = *entry - 1;
		if (in_kernel)
			kernel_frames = len;
	}
	out->len = MAX(len, 1);
	return kernel_frames;
}

bool sample_is_truncated(const struct sample *sample)
{
	const struct chain *chain = &sample->chain;
	size_t limit = sample->event->attr.sample_max_stack ?: KERNEL_MAX_STACK, frames = 0;

	if (chain->len && chain->entries[chain->len - 1] == (u64)PERF_CONTEXT_USER)
		return true;
	if (chain->len < limit || limit == UNWOUND_MAX_STACK ||
	    event_has_stack_dumps(sample->event))
		return false;
	for (size_t i = 0; i < chain->len; i++)
		frames += !chain_is_marker(chain->entries[i]);
	return frames == limit;
}

void sample_set_period(u8 *bytes, const struct event *event, u64 period)
{
	size_t before = words(event->attr.sample_type & BEFORE_PERIOD);

	memcpy(bytes + sizeof(struct perf_event_header) + before * sizeof(u64), &period,
	       sizeof(period));
}

/* Appends the chain, cut and marked so if the record would outgrow its 16-bit size. */
static void write_chain(struct buffer *out, struct chain chain, size_t other_bytes)
{
	size_t room = (UINT16_MAX - MIN(other_bytes + sizeof(u64), UINT16_MAX)) / sizeof(u64);
	bool cut = chain.len > room && room;
	size_t len = MIN(chain.len, room);

	buffer_add_u64(out, len);
	buffer_add(out, chain.entries, (len - cut) * sizeof(u64));
	if (cut)
		buffer_add_u64(out, PERF_CONTEXT_USER);
}

void sample_write_unwound(struct buffer *out, const struct record *record,
			  const struct sample *sample)
{
	size_t start = out->len;
	size_t between = sample->dump_span.start - sample->chain_span.end;
	size_t after = record->size - sample->dump_span.end;

	buffer_add(out, record->bytes, sample->chain_span.start);
	write_chain(out, sample->chain, sample->chain_span.start + between + after);
	buffer_add(out, record->bytes + sample->chain_span.end, between);
	buffer_add(out, record->bytes + sample->dump_span.end, after);
	record_set_size(out, start);
}

void sample_write(struct buffer *out, const struct sample *sample)
{
	struct perf_event_header head = { PERF_RECORD_SAMPLE, sample->cpumode, 0 };
	u64 fields = sample->event->attr.sample_type;
	size_t start = out->len;

	buffer_add(out, &head, sizeof(head));
	if (fields & PERF_SAMPLE_IDENTIFIER)
		buffer_add_u64(out, sample->id);
	write_words(out, fields, sample);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		write_chain(out, sample->chain, out->len - start);
	record_set_size(out, start);
}

void sample_write_trailer(struct buffer *out, const struct sample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	u64 fields = attr->sample_id_all ? attr->sample_type & TRAILER : 0;

	write_words(out, fields, sample);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		buffer_add_u64(out, sample->id);
}
