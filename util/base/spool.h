/*
 * A spool is a string of bytes that may grow without limit, and is seldom read. Only its end is in
 * memory. The rest is in one nameless file in $TMPDIR or /var/tmp, which all spools share; if that
 * cannot be written, it stays in memory too. A zeroed spool is empty.
 */
#pragma once

#include "util/base/buffer.h"

struct spool {
	VEC(struct spool_piece) pieces; /* the parts that are in the file */
	struct buffer tail;
	size_t size;
};

void spool_add(struct spool *spool, const void *bytes, size_t size);
/* Drops all but the first `size` bytes. */
void spool_cut(struct spool *spool, size_t size);
/* Appends the bytes from one offset up to another. Any that cannot be read back are zeros. */
void spool_read(const struct spool *spool, size_t from, size_t until, struct buffer *out);
/* Moves the end to the file too, for a spool that is not expected to grow. */
void spool_flush(struct spool *spool);
void spool_free(struct spool *spool);
