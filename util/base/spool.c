#include "util/base/spool.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
	LONGEST_TAIL = 64 << 10
};

/* It ends where the next piece starts, or the tail. */
struct spool_piece {
	size_t start;
	off_t file_offset;
};

static int file;
static _Atomic off_t file_size;

static void open_file(void)
{
	file = open(getenv("TMPDIR") ?: "/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

static size_t tail_start(const struct spool *spool)
{
	return spool->size - spool->tail.len;
}

void spool_flush(struct spool *spool)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct buffer *tail = &spool->tail;

	if (!tail->len)
		return;
	pthread_once(&once, open_file);

	struct spool_piece piece = { tail_start(spool), atomic_fetch_add(&file_size, tail->len) };

	if (pwrite(file, tail->items, tail->len, piece.file_offset) != (ssize_t)tail->len)
		return;
	vec_push(&spool->pieces, piece);
	vec_free(tail);
}

void spool_add(struct spool *spool, const void *bytes, size_t size)
{
	buffer_add(&spool->tail, bytes, size);
	spool->size += size;
	if (spool->tail.len > LONGEST_TAIL)
		spool_flush(spool);
}

void spool_cut(struct spool *spool, size_t size)
{
	spool->tail.len = size - MIN(size, tail_start(spool));
	spool->pieces.len = size ? vec_count_upto(&spool->pieces, start, size - 1) : 0;
	spool->size = size;
}

void spool_read(const struct spool *spool, size_t from, size_t until, struct buffer *out)
{
	size_t in_file = MIN(until, tail_start(spool));

	for (size_t next = vec_count_upto(&spool->pieces, start, from); from < in_file; next++) {
		const struct spool_piece *piece = &spool->pieces.items[next - 1];
		size_t end = next < spool->pieces.len ? MIN(piece[1].start, in_file) : in_file;

		vec_reserve(out, end - from);

		ssize_t got = pread(file, out->items + out->len, end - from,
				    piece->file_offset + (off_t)(from - piece->start));
		size_t good = MAX(got, 0);

		out->len += good;
		buffer_fill(out, 0, end - from - good);
		from = end;
	}
	if (from < until)
		buffer_add(out, spool->tail.items + (from - tail_start(spool)), until - from);
}

void spool_free(struct spool *spool)
{
	vec_free(&spool->pieces);
	vec_free(&spool->tail);
}
