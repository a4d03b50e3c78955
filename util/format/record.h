/* The records that say what was running: mappings, names, forks and exits. */
#pragma once

#include "util/base/cursor.h"
#include "util/format/sample.h"

struct inode_id {
	u32 major, minor;
	u64 number, generation;
};

/* MMAP or MMAP2. It has an id or an inode, never both. In mprof's, the id may be a hash. */
struct mmap_record {
	s32 pid, tid;
	u64 start, size, offset;
	struct build_id id;
	struct inode_id inode;
	u32 protection, flags;
	u16 cpumode;
	const char *path;
	u64 time; /* only for writing; 0 for before recording began */
};

struct comm_record {
	s32 pid, tid;
	const char *name;
	bool exec;
	u64 time; /* likewise */
};

/* FORK or EXIT. */
struct task_record {
	s32 pid, parent_pid, tid, parent_tid;
	u64 time;
};

/* What an event counted in one thread since that was born or last read, or in all of them. */
struct read_record {
	u32 pid, tid; /* both ALL_THREADS for the whole recording's count */
	u64 count;
};

#define ALL_THREADS UINT32_MAX

/*
 * An MMAP2 record of this name says that records of mappings were lost. From its time on nothing
 * is known to be mapped in any process, and mappings are not to be believed until its offset, a
 * time.
 */
#define LOST_MAPPINGS "[lost mappings]"

struct ksymbol_record {
	u64 start;
	u32 size;
	bool removed;
	const char *name;
};

static inline struct cursor record_body(const struct record *record)
{
	return cursor_over(record->bytes + sizeof(struct perf_event_header),
			   record->size - sizeof(struct perf_event_header));
}

/* Each is false if the record is too short. */
bool mmap_record_parse(const struct record *record, struct mmap_record *out);
bool comm_record_parse(const struct record *record, struct comm_record *out);
bool task_record_parse(const struct record *record, struct task_record *out);
bool read_record_parse(const struct record *record, const struct event *event,
		       struct read_record *out);
bool ksymbol_record_parse(const struct record *record, struct ksymbol_record *out);
MUST_USE NEVER_NULL struct error *record_too_short(const struct source *source,
						   const struct record *record);
/* The count in a LOST or LOST_SAMPLES record. */
u64 lost_record_count(const struct record *record);

/* Replaces the inode in an MMAP2 record that the caller owns. */
void mmap_record_set_id(u8 *bytes, const struct build_id *id);

/* Builds a record: begin, append the body, end. A `trailer` is for the kernel's types. */
size_t record_begin(struct buffer *out, u32 type, u16 misc);
void record_end(struct buffer *out, size_t start, const struct sample *trailer);
/* Begins an MMAP2 record, as far as its path. */
size_t mmap_record_begin(struct buffer *out, const struct mmap_record *mmap);

/* Records for what the kernel did not report. */
void mmap_record_write(struct buffer *out, const struct header *header,
		       const struct mmap_record *mmap);
void comm_record_write(struct buffer *out, const struct header *header,
		       const struct comm_record *comm);
void read_record_write(struct buffer *out, const struct event *event,
		       const struct read_record *read, u64 time);
void lost_mappings_write(struct buffer *out, const struct header *header, u64 from, u64 until);

/* As perf spells it; NULL if unknown. */
const char *record_type_name(u32 type);
