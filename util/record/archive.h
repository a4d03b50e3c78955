/* A tar file of cache entries, laid out like the cache, so that perf can use it too. */
#pragma once

#include "util/binary/binary.h"

struct archive_writer;

/* `compress` asks for zstd. */
MUST_USE struct error *archive_writer_open(FILE *out, bool compress,
					   struct archive_writer **writer);
/* Adds what names and unwinds a binary. False in `*found` if there is nothing. */
MUST_USE struct error *archive_add_binary(struct archive_writer *writer, struct binary *binary,
					  bool *found);
MUST_USE struct error *archive_writer_finish(struct archive_writer *writer);
void archive_writer_free(struct archive_writer *writer);
DEFINE_DROP(archive_writer)

/* Adds an archive's files to the cache, each checked against its build id. Links are ignored. */
MUST_USE struct error *archive_unpack(int fd, const char *name, const char *cache, size_t *count);
