#include "util/format/record.h"

#include <sys/mman.h>

enum {
	MMAP2_IDENTITY_AT = 40
};

_Static_assert(sizeof(struct inode_id) == sizeof(u32) + BUILD_ID_MAX, "they share an MMAP2 field");

bool mmap_record_parse(const struct record *record, struct mmap_record *out)
{
	struct cursor in = record_body(record);

	*out = (struct mmap_record){ .cpumode = record_cpumode(record) };
	out->pid = cursor_u32(&in);
	out->tid = cursor_u32(&in);
	out->start = cursor_u64(&in);
	out->size = cursor_u64(&in);
	out->offset = cursor_u64(&in);
	if (record->type == PERF_RECORD_MMAP) {
		out->protection = record->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ : PROT_EXEC;
	} else {
		if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
			u8 size = cursor_u32(&in);
			const u8 *id = cursor_take(&in, BUILD_ID_MAX);

			out->id = build_id_from(id, id ? size : 0);
		} else {
			cursor_copy(&in, &out->inode, sizeof(out->inode));
			if (out->inode.major == CONTENT_HASH_TAG) {
				out->id = build_id_from(&out->inode, BUILD_ID_MAX);
				out->inode = (struct inode_id){ 0 };
			}
		}
		out->protection = cursor_u32(&in);
		out->flags = cursor_u32(&in);
		/* Some tools leave the protection out and rely on the flag. */
		if (!out->protection && !(record->misc & PERF_RECORD_MISC_MMAP_DATA))
			out->protection = PROT_EXEC;
	}
	out->path = cursor_string(&in);
	return !in.overrun;
}

bool comm_record_parse(const struct record *record, struct comm_record *out)
{
	struct cursor in = record_body(record);

	out->pid = cursor_u32(&in);
	out->tid = cursor_u32(&in);
	out->name = cursor_string(&in);
	out->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	return !in.overrun;
}

bool task_record_parse(const struct record *record, struct task_record *out)
{
	struct cursor in = record_body(record);

	cursor_copy(&in, out, sizeof(*out));
	return !in.overrun;
}

bool read_record_parse(const struct record *record, const struct event *event,
		       struct read_record *out)
{
	struct cursor in = record_body(record);

	out->pid = cursor_u32(&in);
	out->tid = cursor_u32(&in);
	if (event->attr.read_format & PERF_FORMAT_GROUP)
		cursor_u64(&in); /* how many counts follow */
	out->count = cursor_u64(&in);
	return !in.overrun;
}

bool ksymbol_record_parse(const struct record *record, struct ksymbol_record *out)
{
	struct cursor in = record_body(record);

	out->start = cursor_u64(&in);
	out->size = cursor_u32(&in);
	cursor_u16(&in); /* type */
	out->removed = cursor_u16(&in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	out->name = cursor_string(&in);
	return !in.overrun;
}

struct error *record_too_short(const struct source *source, const struct record *record)
{
	return error_new("%s is damaged: a %s record is too short for its fields", source->name,
			 record_type_name(record->type) ?: "kernel");
}

u64 lost_record_count(const struct record *record)
{
	struct cursor in = record_body(record);

	if (record->type == PERF_RECORD_LOST)
		cursor_u64(&in); /* id */
	return cursor_u64(&in);
}

void mmap_record_set_id(u8 *bytes, const struct build_id *id)
{
	u16 misc = record_at(bytes, NULL).misc | PERF_RECORD_MISC_MMAP_BUILD_ID;
	u32 size = id->size;

	/* perf refuses a file that lacks the build id of its mapping, but never checks an inode. */
	if (build_id_is_hash(id)) {
		memset(bytes + MMAP2_IDENTITY_AT, 0, sizeof(struct inode_id));
		memcpy(bytes + MMAP2_IDENTITY_AT, id->bytes, BUILD_ID_MAX);
		return;
	}
	memcpy(bytes + offsetof(struct perf_event_header, misc), &misc, sizeof(misc));
	memcpy(bytes + MMAP2_IDENTITY_AT, &size, sizeof(size));
	memcpy(bytes + MMAP2_IDENTITY_AT + sizeof(size), id->bytes, BUILD_ID_MAX);
}

size_t record_begin(struct buffer *out, u32 type, u16 misc)
{
	struct perf_event_header head = { type, misc, 0 };

	buffer_add(out, &head, sizeof(head));
	return out->len - sizeof(head);
}

void record_end(struct buffer *out, size_t start, const struct sample *trailer)
{
	buffer_fill(out, 0, (start - out->len) % sizeof(u64));
	if (trailer)
		sample_write_trailer(out, trailer);
	record_set_size(out, start);
}

static void end_with_text(struct buffer *out, size_t start, const struct header *header,
			  const char *text, u64 time)
{
	enum {
		LONGEST = 4095
	};

	buffer_add(out, text, strnlen(text, LONGEST));
	buffer_fill(out, 0, 1);
	record_end(out, start, &(struct sample){ .event = header->events.items[0], .time = time });
}

size_t mmap_record_begin(struct buffer *out, const struct mmap_record *mmap)
{
	size_t start = record_begin(out, PERF_RECORD_MMAP2, mmap->cpumode);

	buffer_add_u32(out, mmap->pid);
	buffer_add_u32(out, mmap->tid);
	buffer_add_u64(out, mmap->start);
	buffer_add_u64(out, mmap->size);
	buffer_add_u64(out, mmap->offset);
	buffer_add(out, &mmap->inode, sizeof(mmap->inode));
	buffer_add_u32(out, mmap->protection);
	buffer_add_u32(out, mmap->flags);
	return start;
}

void mmap_record_write(struct buffer *out, const struct header *header,
		       const struct mmap_record *mmap)
{
	size_t start = mmap_record_begin(out, mmap);

	end_with_text(out, start, header, mmap->path, mmap->time);
	if (mmap->id.size)
		mmap_record_set_id((u8 *)out->items + start, &mmap->id);
}

void comm_record_write(struct buffer *out, const struct header *header,
		       const struct comm_record *comm)
{
	size_t start =
		record_begin(out, PERF_RECORD_COMM, comm->exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	buffer_add_u32(out, comm->pid);
	buffer_add_u32(out, comm->tid);
	end_with_text(out, start, header, comm->name, comm->time);
}

/* In the read formats that mprof asks for, which have an id and no times. */
void read_record_write(struct buffer *out, const struct event *event,
		       const struct read_record *read, u64 time)
{
	size_t start = record_begin(out, PERF_RECORD_READ, 0);
	u64 id = event->ids.items[0];

	buffer_add_u32(out, read->pid);
	buffer_add_u32(out, read->tid);
	if (event->attr.read_format & PERF_FORMAT_GROUP)
		buffer_add_u64(out, 1);
	buffer_add_u64(out, read->count);
	buffer_add_u64(out, id);
	if (event->attr.read_format & FORMAT_LOST)
		buffer_add_u64(out, 0);
	record_end(out, start,
		   &(struct sample){ (struct event *)event, .time = time, .id = id,
				     .pid = (s32)read->pid, .tid = (s32)read->tid });
}

void lost_mappings_write(struct buffer *out, const struct header *header, u64 from, u64 until)
{
	/* To other readers it is one byte of data, in a process that does not exist. */
	mmap_record_write(out, header,
			  &(struct mmap_record){ -1, -1, .size = 1, .offset = until,
						 .protection = PROT_READ,
						 .cpumode = PERF_RECORD_MISC_USER,
						 .path = LOST_MAPPINGS, .time = from });
}

const char *record_type_name(u32 type)
{
	static const char *const kernel[] = {
		NULL,
		"MMAP",
		"LOST",
		"COMM",
		"EXIT",
		"THROTTLE",
		"UNTHROTTLE",
		"FORK",
		"READ",
		"SAMPLE",
		"MMAP2",
		"AUX",
		"ITRACE_START",
		"LOST_SAMPLES",
		"SWITCH",
		"SWITCH_CPU_WIDE",
		"NAMESPACES",
		"KSYMBOL",
		"BPF_EVENT",
		"CGROUP",
		"TEXT_POKE",
		"AUX_OUTPUT_HW_ID",
		"CALLCHAIN_DEFERRED",
	};
	static const char *const user[] = {
		"ATTR",         "EVENT_TYPE",    "TRACING_DATA", "BUILD_ID",       "FINISHED_ROUND",
		"ID_INDEX",     "AUXTRACE_INFO", "AUXTRACE",     "AUXTRACE_ERROR", "THREAD_MAP",
		"CPU_MAP",      "STAT_CONFIG",   "STAT",         "STAT_ROUND",     "EVENT_UPDATE",
		"TIME_CONV",    "FEATURE",       "COMPRESSED",   "FINISHED_INIT",  "COMPRESSED2",
		"BPF_METADATA",
	};

	if (type < ARRAY_SIZE(kernel))
		return kernel[type];
	return type - RECORD_FIRST_USER_TYPE < ARRAY_SIZE(user)
		       ? user[type - RECORD_FIRST_USER_TYPE]
		       : NULL;
}
