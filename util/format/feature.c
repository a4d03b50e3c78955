#include "util/format/feature.h"

#define BUILD_ID_HAS_SIZE 0x8000

struct perf_event_attr attr_read(struct cursor *in, size_t size)
{
	struct perf_event_attr attr = { 0 };
	const void *bytes = cursor_take(in, size);

	if (bytes)
		memcpy(&attr, bytes, MIN(size, sizeof(attr)));
	return attr;
}

void attr_write(struct buffer *out, const struct perf_event_attr *attr)
{
	struct perf_event_attr sized = *attr;

	_Static_assert(sizeof(sized) >= WRITTEN_ATTR_SIZE, "needs the headers of Linux 5.13");
	sized.size = WRITTEN_ATTR_SIZE;
	buffer_add(out, &sized, WRITTEN_ATTR_SIZE);
}

const char *feature_read_string(struct cursor *in)
{
	u32 size = cursor_u32(in);
	const char *text = cursor_take(in, size);

	return text && memchr(text, 0, size) ? text : "";
}

void feature_write_string(struct buffer *out, const char *text)
{
	size_t length = strlen(text), size = ALIGN_UP(length + 1, 8);

	buffer_add_u32(out, size);
	buffer_add(out, text, length);
	buffer_fill(out, 0, size - length);
}

struct cursor feature_body(const struct header *header, enum feature feature)
{
	return cursor_over(header->features[feature].items, header->features[feature].len);
}

const char *feature_text(const struct header *header, enum feature feature)
{
	struct cursor in = feature_body(header, feature);

	return feature_read_string(&in);
}

u64 feature_wall_time(const struct header *header, u64 time)
{
	struct cursor in = feature_body(header, FEATURE_CLOCK);

	cursor_take(&in, 2 * sizeof(u32)); /* version, clock id */
	u64 wall = cursor_u64(&in), reference = cursor_u64(&in);

	return in.overrun ? 0 : wall + (time ? time - reference : 0);
}

struct short_text feature_date(const struct header *header)
{
	u64 recorded_at = feature_wall_time(header, 0);
	time_t when = (recorded_at ?: header->written_at) / NSEC_PER_SEC;
	struct short_text date;
	struct tm local;

	if ((recorded_at || !header->is_stream) && localtime_r(&when, &local) &&
	    strftime(date.text, sizeof(date.text), "%F %T %z", &local))
		return date;
	return (struct short_text){ "" };
}

struct error *build_id_entry_load(struct header *header, struct cursor *in)
{
	struct perf_event_header head;

	cursor_copy(in, &head, sizeof(head));
	u64 size = head.size - sizeof(head);
	struct cursor body = cursor_over(cursor_take(in, size), size);
	s32 machine = cursor_u32(&body);
	const u8 *id = cursor_take(&body, BUILD_ID_MAX + 4);
	const char *path = cursor_string(&body);

	if (!id || body.overrun)
		return error_new("a build-id entry is cut short");

	size_t id_size = head.misc & BUILD_ID_HAS_SIZE ? id[BUILD_ID_MAX] : BUILD_ID_MAX;
	struct build_id_entry entry = { machine, head.misc & PERF_RECORD_MISC_CPUMODE_MASK,
					build_id_from(id, id_size), (char *)path };

	header_add_build_id(header, &entry);
	return NULL;
}

void build_id_entry_write(struct buffer *out, u32 type, const struct build_id_entry *entry)
{
	enum {
		FIXED_SIZE = 36,
		LONGEST_PATH = 4095
	};
	size_t length = strnlen(entry->path, LONGEST_PATH), padded = ALIGN_UP(length + 1, 8);

	/* In a stream, the records that follow must stay aligned. */
	if (type)
		padded = ALIGN_UP(FIXED_SIZE + length + 1, 8) - FIXED_SIZE;
	struct perf_event_header head = { type, entry->cpumode | BUILD_ID_HAS_SIZE,
					  FIXED_SIZE + padded };

	buffer_add(out, &head, sizeof(head));
	buffer_add_u32(out, entry->machine);
	buffer_add(out, entry->id.bytes, BUILD_ID_MAX);
	buffer_add_u32(out, entry->id.size);
	buffer_add(out, entry->path, length);
	buffer_fill(out, 0, padded - length);
}

static void load_event_names(struct header *header, struct cursor in)
{
	u32 count = cursor_u32(&in), attr_size = cursor_u32(&in);

	for (size_t i = 0; i < MIN(count, header->events.len); i++) {
		cursor_take(&in, attr_size);
		u32 id_count = cursor_u32(&in);
		const char *name = feature_read_string(&in);
		const unaligned_u64 *ids = cursor_take_array(&in, id_count, sizeof(u64));
		struct event *event =
			ids && id_count ? map_get_pointer(&header->event_by_id, *ids) : NULL;

		if (!event)
			event = header->events.items[i];
		if (*name)
			free(EXCHANGE(event->name, xstrdup(name)));
	}
}

struct error *feature_load(struct header *header, u64 feature, struct cursor body)
{
	if (feature == FEATURE_EVENTS) {
		load_event_names(header, body);
	} else if (feature == FEATURE_BUILD_ID) {
		while (body.left)
			TRY(build_id_entry_load(header, &body));
	} else if (feature < FEATURE_COUNT) {
		header->features[feature].len = 0;
		buffer_add(&header->features[feature], body.at, body.left);
	}
	return NULL;
}

void features_store(struct header *header)
{
	struct buffer *events = &header->features[FEATURE_EVENTS];
	struct buffer *build_ids = &header->features[FEATURE_BUILD_ID];

	events->len = build_ids->len = 0;
	buffer_add_u32(events, header->events.len);
	buffer_add_u32(events, WRITTEN_ATTR_SIZE);
	vec_foreach(event, &header->events) {
		attr_write(events, &(*event)->attr);
		buffer_add_u32(events, (*event)->ids.len);
		feature_write_string(events, event_name(*event));
		buffer_add(events, (*event)->ids.items, (*event)->ids.len * sizeof(u64));
	}
	vec_foreach(entry, &header->build_ids)
		build_id_entry_write(build_ids, 0, entry);
}
