#include "util/format/reader.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/format/feature.h"
#include "util/format/layout.h"
#include "util/format/record.h"
#include "util/format/tracepoint.h"
#include "util/format/window.h"

#define MAX_INFLATED (256ULL << 20)  /* from one compressed record */
#define MAX_PIPED_FILE (16ULL << 30) /* the file form cannot be streamed */
#define RESIDENT_STEP (4ULL << 20)
#define PIPE_BUFFER (1 << 20)

struct reader {
	struct source source;
	char *directory;           /* of data.N files, or NULL */
	VEC(struct cursor) mapped; /* records stay in these until the end */
	int pipe;                  /* or -1 */
	struct window plain;       /* the records as they are stored */
	u64 next_trim;             /* the offset at which to drop pages again */
	const char *incomplete;    /* why records may be missing at the end, or NULL */
	unsigned truncations;      /* file_truncations() when it was opened */

	ZSTD_DStream *zstd;
	ZSTD_inBuffer compressed;
	struct window inflated; /* those that came out of compressed records */
	u64 inflated_from_record;
	bool inflating;
};

bool reader_absorbs(u32 type)
{
	return (type >= RECORD_ATTR && type <= RECORD_BUILD_ID) || type == RECORD_FEATURE ||
	       type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

static struct error *absorb_attr(struct header *header, struct cursor in)
{
	struct cursor peek = in;

	cursor_u32(&peek); /* type */

	u32 size = cursor_u32(&peek) ?: PERF_ATTR_SIZE_VER0;
	struct perf_event_attr attr = attr_read(&in, size);

	if (in.overrun || size < PERF_ATTR_SIZE_VER0)
		return error_new("an event's description is cut short");

	/* More ids than fit a record come in several, each of which starts with the same id. */
	peek = in;
	u64 first_id = cursor_u64(&peek);
	struct event *event = first_id ? map_get_pointer(&header->event_by_id, first_id) : NULL;

	if (!event || memcmp(&event->attr, &attr, sizeof(attr))) {
		if (header->events.len == MAX_EVENTS)
			return error_new("it has more than the limit of %d events", MAX_EVENTS);
		event = header_add_event(header, &attr, NULL);
	}
	while (in.left >= sizeof(u64))
		header_add_id(header, event, cursor_u64(&in));
	return NULL;
}

static void absorb_update(struct header *header, struct cursor in)
{
	u64 what = cursor_u64(&in);
	struct event *event = map_get_pointer(&header->event_by_id, cursor_u64(&in));
	const char *name = cursor_string(&in);

	if (event && what == EVENT_UPDATE_NAME && *name)
		free(EXCHANGE(event->name, xstrdup(name)));
}

static struct error *start_inflating(struct reader *reader, const struct record *record)
{
	struct cursor in = record_body(record);
	u64 size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&in) : in.left;

	reader->compressed = (ZSTD_inBuffer){ cursor_take(&in, size), size, 0 };
	if (in.overrun || reader->inflating ||
	    (record->chunk && record->chunk == reader->inflated.chunk))
		return error_new("a compressed record is malformed");
	if (!reader->zstd)
		reader->zstd = ZSTD_createDStream();
	reader->inflating = true;
	reader->inflated_from_record = 0;
	return NULL;
}

static struct cursor tracing_data_of(const struct record *record)
{
	struct cursor in = cursor_over(record->bytes, record->size);
	size_t declared = record_at(record->bytes, NULL).size;

	if (declared <= BARE_TRACING_RECORD)
		cursor_take(&in, declared);
	else
		cursor_take(&in, sizeof(struct perf_event_header) + sizeof(u32)); /* the length */
	return in;
}

static struct error *absorb(struct reader *reader, const struct record *record)
{
	struct header *header = reader->source.header;
	struct cursor in = record_body(record), whole = cursor_over(record->bytes, record->size);

	switch (record->type) {
	case RECORD_ATTR:
		return absorb_attr(header, in);
	case RECORD_EVENT_UPDATE:
		absorb_update(header, in);
		return NULL;
	case RECORD_BUILD_ID:
		return build_id_entry_load(header, &whole);
	case RECORD_FEATURE: {
		u64 feature = cursor_u64(&in);

		return feature_load(header, feature, in);
	}
	case RECORD_TRACING_DATA:
		TRY(feature_load(header, FEATURE_TRACING_DATA, tracing_data_of(record)));
		tracepoints_name_events(header);
		return NULL;
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		return start_inflating(reader, record);
	default:
		return NULL;
	}
}

static struct error *inflate_more(struct reader *reader)
{
	ZSTD_outBuffer out = { 0 };

	out.dst = window_space(&reader->inflated, &out.size);
	size_t result = ZSTD_decompressStream(reader->zstd, &out, &reader->compressed);

	if (ZSTD_isError(result))
		return error_new("cannot decompress: %s", ZSTD_getErrorName(result));
	window_filled(&reader->inflated, out.pos);
	reader->inflating = out.pos == out.size || reader->compressed.pos < reader->compressed.size;
	reader->inflated_from_record += out.pos;
	if (reader->inflated_from_record > MAX_INFLATED)
		return error_new("a compressed record holds more than the limit of 256 MiB");
	return NULL;
}

static struct error *read_more(struct reader *reader)
{
	size_t size;
	u8 *space = window_space(&reader->plain, &size);
	ssize_t got = read(reader->pipe, space, size);

	if (got < 0)
		return errno == EINTR ? NULL : error_errno("cannot read");
	window_filled(&reader->plain, got);
	if (!got)
		close(TAKE_FD(reader->pipe));
	return NULL;
}

static struct error *map_file(struct reader *reader, int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return error_errno("cannot read");

	size_t size = status.st_size;
	void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;

	if (bytes == MAP_FAILED)
		return error_errno("cannot read");
	vec_push(&reader->mapped, cursor_over(bytes, size));
	reader->plain = (struct window){ .unread = vec_last(&reader->mapped) };
	reader->next_trim = RESIDENT_STEP;
	return NULL;
}

/* Each data.N holds one thread's records, as a stream of its own. */
static struct error *open_next_part(struct reader *reader)
{
	AUTO_FREE char *path = xasprintf("%s/data.%zu", reader->directory, reader->mapped.len - 1);
	AUTO_CLOSE int fd = -1;

	if (access(path, F_OK)) {
		free(TAKE(reader->directory));
		return NULL;
	}
	TRY(file_open_regular(path, &fd));
	ZSTD_freeDStream(TAKE(reader->zstd));
	cursor_take(&reader->inflated.unread, reader->inflated.unread.left);
	return map_file(reader, fd);
}

/* Drops the pages read a while ago, so that memory does not grow with the file. */
static void trim_resident(struct reader *reader)
{
	struct cursor file = vec_last(&reader->mapped);
	u64 passed = reader->plain.offset / RESIDENT_STEP * RESIDENT_STEP;

	madvise((void *)file.at, passed - RESIDENT_STEP, MADV_DONTNEED);
	reader->next_trim = passed + RESIDENT_STEP;
	log_progress("Reading samples", reader->plain.offset, file.left);
}

static void warn_if_incomplete(struct reader *reader)
{
	if (reader->truncations != file_truncations())
		reader->incomplete = "shrank while it was being read";
	else if (!reader->incomplete && (reader->plain.unread.left || reader->inflated.unread.left))
		reader->incomplete = "ends in the middle of a record";
	if (reader->incomplete)
		log_warning(error_new("%s %s; using every whole record in it", reader->source.name,
				      reader->incomplete));
	log_progress_end();
}

static struct error *fetch(struct reader *reader, struct record *record, bool *found)
{
	for (;;) {
		enum window_result result = window_take(&reader->inflated, record);

		if (result == WINDOW_NEEDS_MORE && reader->inflating) {
			TRY(inflate_more(reader));
			continue;
		}
		if (result == WINDOW_NEEDS_MORE)
			result = window_take(&reader->plain, record);
		*found = result == WINDOW_RECORD;
		if (*found)
			return record->type < RECORD_FIRST_USER_TYPE ? NULL
								     : absorb(reader, record);
		if (result == WINDOW_DAMAGED && !reader->incomplete &&
		    reader->truncations == file_truncations())
			return error_new("a record has an impossible type or size");
		if (result == WINDOW_DAMAGED || (reader->pipe < 0 && !reader->directory))
			break;
		TRY(reader->directory ? open_next_part(reader) : read_more(reader));
	}
	warn_if_incomplete(reader);
	vec_foreach(file, &reader->mapped)
		madvise((void *)file->at, file->left, MADV_DONTNEED);
	return NULL;
}

static bool reader_next(struct source *source, struct record *record)
{
	struct reader *reader = CONTAINER_OF(source, struct reader, source);
	bool found = false;

	if (UNLIKELY(reader->plain.offset >= reader->next_trim))
		trim_resident(reader);
	do {
		struct error *err = fetch(reader, record, &found);

		if (UNLIKELY(err)) {
			source->error = error_wrap(err, "%s is damaged at byte %llu", source->name,
						   reader->plain.offset);
			return false;
		}
		/* Parts are read one after another, so a round in one says nothing of the next. */
	} while (found && reader->directory && record->type == RECORD_FINISHED_ROUND);
	return found;
}

static void reader_close(struct source *source)
{
	struct reader *reader = CONTAINER_OF(source, struct reader, source);

	vec_foreach(file, &reader->mapped)
		if (file->left)
			munmap((void *)file->at, file->left);
	vec_free(&reader->mapped);
	fd_drop(&reader->pipe);
	chunk_release(reader->plain.chunk);
	chunk_release(reader->inflated.chunk);
	ZSTD_freeDStream(reader->zstd);
	header_free(source->header);
	free((char *)source->name);
	free(reader->directory);
	free(reader);
}

static struct error *check_magic(struct cursor in, const char *name)
{
	if (!in.left)
		return error_hint(error_new("%s is empty", name),
				  "Make a recording with 'mprof record COMMAND'.");

	const char *magic = cursor_take(&in, MAGIC_SIZE);

	if (magic && !memcmp(magic, PERF_MAGIC, MAGIC_SIZE))
		return NULL;
	if (magic && !memcmp(magic, "2ELIFREP", MAGIC_SIZE))
		return error_hint(
			error_new("%s is in big-endian byte order, which mprof does not read",
				  name),
			"Read it with perf.");
	if (magic && !memcmp(magic, "PERFFILE", MAGIC_SIZE))
		return error_new(
			"%s is in the format of perf before Linux 3.4, which mprof does not read",
			name);
	if (magic && !memcmp(magic, ELFMAG, SELFMAG))
		return error_hint(error_new("%s is a program, not a perf.data recording", name),
				  "To profile it, run 'mprof record PROGRAM'.");
	return error_new("%s is not a perf.data recording", name);
}

static struct error *read_header(struct reader *reader)
{
	struct window *plain = &reader->plain;
	struct file_contents contents;

	while (reader->pipe >= 0 && plain->unread.left < PIPE_HEADER_SIZE)
		TRY(error_wrap(read_more(reader), "%s", reader->source.name));
	TRY(check_magic(plain->unread, reader->source.name));

	struct cursor in = plain->unread;

	cursor_take(&in, MAGIC_SIZE);
	if (cursor_u64(&in) == PIPE_HEADER_SIZE) {
		plain->unread = in;
		plain->offset = PIPE_HEADER_SIZE;
		return NULL;
	}
	while (reader->pipe >= 0) {
		if (plain->unread.left > MAX_PIPED_FILE)
			return error_new("a file on %s is limited to 16 GiB; name it with -i",
					 reader->source.name);
		TRY(error_wrap(read_more(reader), "%s", reader->source.name));
	}
	TRY(error_wrap(layout_parse(plain->unread, reader->source.header, &contents),
		       "%s is damaged", reader->source.name));
	plain->offset = contents.data.at - plain->unread.at;
	plain->unread = contents.data;
	reader->incomplete = contents.incomplete;
	tracepoints_name_events(reader->source.header);
	return NULL;
}

static struct error *explain_unopened(const char *path)
{
	struct error *err = error_errno("cannot open %s", path);

	if (err->code == ENOENT)
		error_hint(err,
			   "Make a recording with 'mprof record COMMAND', or name one with -i.");
	if (err->code == EACCES)
		error_hint(
			err,
			"A recording is private to whoever made it. Use sudo, or: sudo chown $USER FILE");
	return err;
}

static struct error *open_input(struct reader *reader, const char *path)
{
	AUTO_CLOSE int fd =
		strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return explain_unopened(path);
	if (isatty(fd))
		return error_new("%s is a terminal, not a recording", reader->source.name);
	if (S_ISDIR(status.st_mode)) {
		AUTO_FREE char *inner = xasprintf("%s/data", path);

		close(TAKE_FD(fd));
		TRY(error_wrap(file_open_regular(inner, &fd),
			       "%s is a directory, but not a recording", path));
		/* The directory's own date is that of the recording's start. */
		if (fstat(fd, &status))
			return error_errno("cannot read %s", inner);
		reader->directory = xstrdup(path);
	} else if (!S_ISREG(status.st_mode)) {
		fcntl(fd, F_SETPIPE_SZ, PIPE_BUFFER);
		reader->pipe = TAKE_FD(fd);
		reader->source.header->is_stream = true;
		return NULL;
	}
	reader->source.header->written_at = nanoseconds_of(status.st_mtim);
	reader->source.header->owner = status.st_uid;
	return error_wrap(map_file(reader, fd), "%s", path);
}

struct error *reader_open(const char *path, struct source **out)
{
	struct reader *reader = NEW(
		struct reader, .pipe = -1, .next_trim = ~0ULL, .truncations = file_truncations(),
		.source = { reader_next, reader_close, xstrdup(strcmp(path, "-") ? path : "stdin"),
			    header_new(), NULL });
	AUTO(source_drop) struct source *source = &reader->source;

	TRY(open_input(reader, path));
	TRY(read_header(reader));
	*out = TAKE(source);
	return NULL;
}
