#include "util/pipeline/moved_text.h"

#include <sys/mman.h>

#include "util/base/proc.h"
#include "util/binary/locate.h"

enum {
	PIECES_COMPARED = 8,
	PIECE_SIZE = 4096
};

/* Compares pieces from all over the mapping, as a whole text can be hundreds of megabytes. */
static bool is_copy_of_file(s32 tid, const struct mapping *text)
{
	const struct image *image = locate(text->binary, NEED_CODE);
	u8 piece[PIECE_SIZE];

	if (!image || text->offset >= image->size)
		return false;

	u64 size = MIN(text->end - text->start, image->size - text->offset);
	u64 step = MAX(size / PIECES_COMPARED, PIECE_SIZE);

	for (u64 at = 0; at < size; at += step) {
		size_t length = MIN(size - at, PIECE_SIZE);

		if (proc_read_memory(tid, text->start + at, piece, length) != length ||
		    memcmp(piece, image->bytes + text->offset + at, length))
			return false;
	}
	return true;
}

void moved_text_restore(struct machines *machines, struct item *item, struct buffer *storage)
{
	struct mmap_record mmap;

	if (item->record.type != PERF_RECORD_MMAP2 || !mmap_record_parse(&item->record, &mmap) ||
	    mmap.cpumode != PERF_RECORD_MISC_USER || !(mmap.protection & PROT_EXEC) ||
	    !mapping_is_jit_code(&mmap))
		return;

	struct process *process = tasks_process(&machines->tasks, mmap.pid, mmap.tid);
	const struct mapping *old = space_find(process->space, mmap.start);

	if (!old || !binary_is_file(old->binary))
		return;

	struct mapping text = { mmap.start, MIN(mmap.start + mmap.size, old->end),
				mapping_offset(old, mmap.start), old->binary };

	if (!is_copy_of_file(mmap.pid, &text))
		return;
	mmap.size = text.end - text.start;
	mmap.offset = text.offset;
	mmap.path = text.binary->key.path;
	mmap.id = text.binary->key.id;
	mmap.inode = text.binary->key.inode;
	mmap.time = item->sample.time;
	storage->len = 0;
	mmap_record_write(storage, machines->header, &mmap);
	item->record = record_at(storage->items, NULL);
}
