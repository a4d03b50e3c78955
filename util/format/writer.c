#include "util/format/writer.h"

#include <assert.h>
#include <unistd.h>
#include <zstd.h>

#include "util/base/file.h"
#include "util/format/feature.h"
#include "util/format/layout.h"
#include "util/format/record.h"
#include "util/format/window.h"

/* Even if it does not shrink, a piece fits one record. */
enum {
	COMPRESSED_PIECE = 60000,
	DECLARED_RING_SIZE = 528384
};
enum {
	MAX_RECORD_BODY = UINT16_MAX - 32,
	/* How many ids fit in an attr record after the event's first. */
	FURTHER_IDS = (MAX_RECORD_BODY - WRITTEN_ATTR_SIZE) / sizeof(u64) - 1,
	LONGEST_EVENT_NAME = 4096
};

struct writer {
	struct writer_options options;
	struct header *header;
	struct buffer records, packed;
	ZSTD_CStream *zstd;
	u64 size;

	struct file_header head;
	u64 names_entry; /* where the preamble's index has the entry for the names */
	struct section early[FEATURE_COUNT]; /* the bodies that lie before the data */
	struct buffer tail;                  /* what now follows the data */
};

static void add_compressed(struct writer *writer, const u8 *bytes, size_t size)
{
	struct buffer *out = &writer->packed;

	for (size_t done = 0; done < size; done += COMPRESSED_PIECE) {
		size_t start = record_begin(out, RECORD_COMPRESSED, 0);

		vec_reserve(out, MAX_RECORD_BODY);
		ZSTD_inBuffer from = { bytes + done, MIN(size - done, COMPRESSED_PIECE), 0 };
		ZSTD_outBuffer to = { out->items + out->len, MAX_RECORD_BODY, 0 };

		ZSTD_compressStream2(writer->zstd, &to, &from, ZSTD_e_flush);
		out->len += to.pos;
		record_set_size(out, start);
	}
}

/* The pending records as they are to be stored. perf expects tools' own types uncompressed. */
static struct buffer *pack(struct writer *writer)
{
	struct window window = { .unread =
					 cursor_over(writer->records.items, writer->records.len) };
	const u8 *run = window.unread.at;
	struct record record;

	if (!writer->zstd)
		return &writer->records;
	while (window_take(&window, &record) == WINDOW_RECORD) {
		if (record.type < RECORD_FIRST_USER_TYPE)
			continue;
		add_compressed(writer, run, record.bytes - run);
		buffer_add(&writer->packed, record.bytes, record.size);
		run = window.unread.at;
	}
	add_compressed(writer, run, window.unread.at - run);
	writer->records.len = 0;
	return &writer->packed;
}

static void add_pipe_name(struct buffer *out, u64 id, const char *name)
{
	size_t start = record_begin(out, RECORD_EVENT_UPDATE, 0);

	buffer_add_u64(out, EVENT_UPDATE_NAME);
	buffer_add_u64(out, id);
	buffer_add(out, name, strnlen(name, LONGEST_EVENT_NAME));
	buffer_fill(out, 0, 1);
	record_end(out, start, NULL);
}

/* An event's attr, with its first id and as many from `rest` on as fit; and a record to name it. */
static void add_pipe_event(struct buffer *out, struct buffer *names, struct event *event,
			   size_t rest)
{
	const u64 *ids = event->ids.items;
	size_t end = MIN(event->ids.len, rest + FURTHER_IDS);
	size_t start = record_begin(out, RECORD_ATTR, 0);

	attr_write(out, &event->attr);
	if (end) {
		buffer_add_u64(out, ids[0]);
		buffer_add(out, ids + rest, (end - rest) * sizeof(u64));
		add_pipe_name(names, ids[end - 1], event_name(event));
	}
	record_end(out, start, NULL);
}

/*
 * Ids that do not fit follow in further attr records, after those of all events. mprof knows them
 * by the repeated first id; perf takes each for one more event of the same name.
 */
static void add_pipe_events(struct buffer *out, struct buffer *names, const struct header *header)
{
	vec_foreach(event, &header->events)
		add_pipe_event(out, names, *event, 1);
	if (header->events.len == 1)
		return; /* a sample can only be that event's, so its id is not needed */
	vec_foreach(event, &header->events)
		for (size_t rest = 1 + FURTHER_IDS; rest < (*event)->ids.len; rest += FURTHER_IDS)
			add_pipe_event(out, names, *event, rest);
}

static void add_pipe_feature(struct buffer *out, u64 feature, const struct buffer *body)
{
	size_t start = record_begin(out, RECORD_FEATURE, 0);

	buffer_add_u64(out, feature);
	buffer_add(out, body->items, body->len);
	record_end(out, start, NULL);
}

static void start_pipe(const struct header *header, struct buffer *out)
{
	const struct buffer *tracing = &header->features[FEATURE_TRACING_DATA];
	AUTO_VEC struct buffer names = { 0 };

	buffer_add(out, PERF_MAGIC, MAGIC_SIZE);
	buffer_add_u64(out, PIPE_HEADER_SIZE);
	add_pipe_events(out, &names, header);
	/* No end marker follows: its number is the count of features, which differs among perfs. */
	for (size_t feature = FEATURE_HOSTNAME; feature < FEATURE_PIPE_END; feature++)
		if (header->features[feature].len &&
		    header->features[feature].len <= MAX_RECORD_BODY)
			add_pipe_feature(out, feature, &header->features[feature]);
	if (tracing->len) {
		size_t start = record_begin(out, RECORD_TRACING_DATA, 0);
		size_t padded = ALIGN_UP(tracing->len, sizeof(u64));

		buffer_add_u32(out, padded);
		record_end(out, start, NULL);
		buffer_add(out, tracing->items, tracing->len);
		buffer_fill(out, 0, padded - tracing->len);
	}
	/* Names go in records of their own if the feature that has them was too large for one. */
	if (header->features[FEATURE_EVENTS].len > MAX_RECORD_BODY)
		buffer_add(out, names.items, names.len);
}

/*
 * Appends an index of the features, with some empty entries at its end, and then the bodies that
 * `places` does not already locate. `out` starts at `offset` in the file.
 */
static struct feature_set add_features(const struct header *header, struct section *places,
				       u64 offset, size_t spare_entries, struct buffer *out)
{
	AUTO_VEC struct buffer bodies = { 0 };
	struct feature_set set = { 0 };

	offset += out->len + spare_entries * sizeof(struct section);
	for (size_t feature = 0; feature < FEATURE_COUNT; feature++)
		offset += header->features[feature].len ? sizeof(struct section) : 0;
	for (size_t feature = 0; feature < FEATURE_COUNT; feature++) {
		const struct buffer *body = &header->features[feature];

		if (!body->len)
			continue;
		if (!places[feature].size) {
			places[feature] = (struct section){ offset + bodies.len, body->len };
			buffer_add(&bodies, body->items, body->len);
			buffer_fill(&bodies, 0, -body->len % sizeof(u64));
		}
		feature_set_add(&set, feature);
		buffer_add(out, &places[feature], sizeof(struct section));
	}
	buffer_fill(out, 0, spare_entries * sizeof(struct section));
	buffer_add(out, bodies.items, bodies.len);
	return set;
}

static void start_file(struct writer *writer, struct buffer *out)
{
	const struct header *header = writer->header;
	struct file_header *head = &writer->head;
	struct preamble preamble = { 0 };

	buffer_fill(out, 0, sizeof(*head) + sizeof(preamble));
	memcpy(preamble.magic, PREAMBLE_MAGIC, MAGIC_SIZE);
	preamble.features = add_features(header, writer->early, 0, 1, out);
	/* The names have the highest number, so the spare entry is theirs. It is empty as yet. */
	writer->names_entry = sizeof(*head) + sizeof(preamble) +
			      feature_set_count(&preamble.features) * sizeof(struct section);
	feature_set_add(&preamble.features, FEATURE_NAMES);

	u64 ids_at = out->len;

	vec_foreach(event, &header->events)
		buffer_add(out, (*event)->ids.items, (*event)->ids.len * sizeof(u64));
	memcpy(head->magic, PERF_MAGIC, MAGIC_SIZE);
	head->size = sizeof(*head);
	head->attr_size = WRITTEN_ATTR_SIZE + sizeof(struct section);
	head->attrs = (struct section){ out->len, header->events.len * head->attr_size };
	vec_foreach(event, &header->events) {
		struct section ids = { ids_at, (*event)->ids.len * sizeof(u64) };

		attr_write(out, &(*event)->attr);
		buffer_add(out, &ids, sizeof(ids));
		ids_at += ids.size;
	}
	head->data.offset = out->len;
	memcpy(out->items, head, sizeof(*head));
	memcpy(out->items + sizeof(*head), &preamble, sizeof(preamble));
}

static bool write_at(const struct writer *writer, u64 offset, const void *bytes, size_t size)
{
	return lseek(writer->options.fd, offset, SEEK_SET) >= 0 &&
	       file_write(writer->options.fd, bytes, size);
}

/* Puts the tail after the data, and only then tells the header. */
static bool seal(struct writer *writer, const struct file_header *head, const struct buffer *tail)
{
	u64 end = head->data.offset + head->data.size;

	writer->size = end + tail->len;
	return write_at(writer, end, tail->items, tail->len) &&
	       write_at(writer, 0, head, sizeof(*head));
}

static struct error *append_to_file(struct writer *writer, const struct buffer *data)
{
	struct file_header unsealed = writer->head, grown = writer->head;
	u64 end = grown.data.offset + grown.data.size;
	AUTO_VEC struct buffer tail = { 0 };
	struct section places[FEATURE_COUNT];

	features_store(writer->header);
	memcpy(places, writer->early, sizeof(places));
	grown.data.size += data->len;
	grown.features = add_features(writer->header, places, end + data->len, 0, &tail);
	/* The data overwrites the feature index, so the header must first stop pointing at it. */
	unsealed.features = (struct feature_set){ 0 };
	if (write_at(writer, 0, &unsealed, sizeof(unsealed)) &&
	    write_at(writer, end, data->items, data->len) && seal(writer, &grown, &tail)) {
		writer->head = grown;
		vec_free(&writer->tail);
		writer->tail = EXCHANGE(tail, (struct buffer){ 0 });
		return NULL;
	}

	struct error *err = error_errno("cannot write %s", writer->options.name);

	/* The old tail fitted before, so even a full disk takes it back. */
	if (seal(writer, &writer->head, &writer->tail))
		(void)!ftruncate(writer->options.fd, writer->size);
	return err;
}

static struct error *write_through(struct writer *writer, const struct buffer *data)
{
	writer->size += data->len;
	if (!file_write(writer->options.fd, data->items, data->len))
		return error_errno("cannot write %s", writer->options.name);
	return NULL;
}

struct error *writer_flush(struct writer *writer)
{
	if (!writer->size) {
		AUTO_VEC struct buffer start = { 0 };

		if (writer->options.pipe_form)
			start_pipe(writer->header, &start);
		else
			start_file(writer, &start);
		TRY(write_through(writer, &start));
	}

	struct buffer *data = pack(writer);
	struct error *err = writer->options.pipe_form ? write_through(writer, data)
						      : append_to_file(writer, data);

	data->len = 0;
	return err;
}

struct error *writer_finish(struct writer *writer, u64 first_time, u64 last_time)
{
	struct buffer *times = &writer->header->features[FEATURE_SAMPLE_TIME];
	u64 finished = 1;

	if (last_time) {
		buffer_add_u64(times, first_time);
		buffer_add_u64(times, last_time);
	}
	TRY(writer_flush(writer));
	if (writer->options.pipe_form ||
	    write_at(writer, sizeof(struct file_header) + offsetof(struct preamble, finished),
		     &finished, sizeof(finished)))
		return NULL;
	return error_errno("cannot write %s", writer->options.name);
}

struct error *writer_add_names(struct writer *writer, const struct buffer *table)
{
	struct section place = { writer->size, table->len };

	assert(!writer->options.pipe_form);
	if (write_at(writer, place.offset, table->items, table->len) &&
	    write_at(writer, writer->names_entry, &place, sizeof(place))) {
		writer->size += table->len;
		return NULL;
	}

	struct error *err = error_errno("cannot write %s", writer->options.name);

	(void)!ftruncate(writer->options.fd, writer->size);
	return err;
}

struct writer *writer_new(const struct writer_options *options, struct header *header)
{
	/* These describe how the records were stored before, not the records. */
	static const enum feature outdated[] = { FEATURE_AUXTRACE, FEATURE_SAMPLE_TIME,
						 FEATURE_DIRECTORY, FEATURE_COMPRESSED,
						 FEATURE_NAMES };
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->options = *options;
	writer->header = header;
	for (size_t i = 0; i < ARRAY_SIZE(outdated); i++)
		header->features[outdated[i]].len = 0;
	if (options->zstd_level) {
		/* Version, type (zstd), level, ratio, and the most that one record holds. */
		const u32 body[] = { 0, 1, options->zstd_level, 1, DECLARED_RING_SIZE };

		buffer_add(&header->features[FEATURE_COMPRESSED], body, sizeof(body));
		writer->zstd = ZSTD_createCStream();
		ZSTD_initCStream(writer->zstd, options->zstd_level);
	}
	features_store(header);
	return writer;
}

void writer_free(struct writer *writer)
{
	ZSTD_freeCStream(writer->zstd);
	header_free(writer->header);
	vec_free(&writer->records);
	vec_free(&writer->packed);
	vec_free(&writer->tail);
	free(writer);
}

struct buffer *writer_records(struct writer *writer)
{
	return &writer->records;
}

void writer_add_build_id(struct writer *writer, const struct build_id_entry *entry)
{
	if (writer->options.pipe_form)
		build_id_entry_write(&writer->records, RECORD_BUILD_ID, entry);
	else
		header_add_build_id(writer->header, entry);
}

u64 writer_size(const struct writer *writer)
{
	return writer->size;
}
