/*
 * Finds the perf map or jitdump of a JIT binary, in the cache or where its process wrote it.
 * Anyone can write to /tmp, so a file there must be shown to be the process's own.
 */
#pragma once

#include "util/base/buffer.h"
#include "util/base/error.h"
#include "util/binary/binary.h"

/* While process `pid` runs: notes who it is and where its file is, which may be in a container. */
void jit_file_hold(struct binary *binary, s32 pid);
/* When recording ends: caches the file, and gives the binary an id made from its contents. */
MUST_USE struct error *jit_file_keep(struct binary *binary);

/* A descriptor, or -1 with the reason in the binary's search. */
int jit_file_open(struct binary *binary);
/* Appends what has not yet been read. */
MUST_USE struct error *jit_file_read(const struct binary *binary, int fd, struct buffer *contents);
/* Whether the contents are those that were recorded, or there is no id to tell by. */
bool jit_file_is_unchanged(const struct binary *binary, const struct buffer *contents);
