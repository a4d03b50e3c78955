#include "util/format/arguments.h"

#include <sys/mman.h>

#define PATH "[arguments]"

enum {
	MOST_BYTES = 60000
};

bool arguments_record_parse(const struct record *record, struct arguments_record *out)
{
	struct mmap_record mmap;

	if (record->type != PERF_RECORD_MMAP2 || !mmap_record_parse(record, &mmap) ||
	    mmap.pid != -1 || strcmp(mmap.path, PATH))
		return false;
	*out = (struct arguments_record){ (s32)mmap.start, mmap.offset, mmap.path + sizeof(PATH),
					  mmap.size };
	return mmap.size <= (size_t)((const char *)record->bytes + record->size - out->bytes);
}

void arguments_record_write(struct buffer *out, const struct header *header,
			    const struct arguments_record *arguments, u64 time)
{
	size_t kept = MIN(arguments->size, MOST_BYTES);
	size_t ending = kept < arguments->size ? sizeof("..") : 0;
	size_t start = mmap_record_begin(
		out, &(struct mmap_record){ -1, -1, (u32)arguments->pid, kept + ending,
					    arguments->exec_time, .protection = PROT_READ,
					    .cpumode = PERF_RECORD_MISC_USER });

	buffer_add(out, PATH, sizeof(PATH));
	buffer_add(out, arguments->bytes, kept);
	buffer_add(out, "..", ending);
	record_end(out, start,
		   &(struct sample){ .event = header->events.items[0],
				     .time = time,
				     .pid = arguments->pid,
				     .tid = arguments->pid });
}
