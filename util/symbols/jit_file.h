/*
 * Finds the perf map or jitdump of a JIT binary, in the cache or where its process wrote it.
 * Anyone can write to /tmp, so a file there must be shown to be the process's own.
 */
#pragma once

#include "util/base/buffer.h"
#include "util/base/error.h"
#include "util/binary/binary.h"
#include "util/symbols/map_watch.h"

/* While process `pid` runs: notes who it is and where its file is, which may be in a container. */
void jit_file_hold(struct binary *binary, s32 pid);
/* Once that process is gone: stops watching its file. */
void jit_file_let_go(struct binary *binary);
/* The directory that its process was in then; NULL if that is not known. */
const char *jit_file_working_directory(const struct binary *binary);
/* Call before a map is written anew. Its present lines are kept too, so that any change shows. */
void jit_file_remember(struct binary *binary);
/* Tells a live perf map that its process was sampled in user code. */
void jit_file_note_sample(struct binary *binary, u64 time);
/* Brings a live perf map's batches up to date. Returns `ran_until`, for perf_map_place(). */
u64 jit_file_batches(const struct binary *binary, map_batch_vec *batches);
/* When recording ends: gives the binary an id made from the file's contents, and caches those. */
MUST_USE struct error *jit_file_keep(struct binary *binary);

/* Whether more of the file may come: it is being recorded. */
bool jit_file_may_grow(const struct binary *binary);
/* A descriptor for a jitdump that starts with what was recorded, and goes on; else -1. */
int jit_file_open_grown(struct binary *binary);
/*
 * Appends what has not yet been read; any failure is noted in the binary's search. `fd` starts as
 * -1, and may be left open for the next call. `parsed` is how much of a perf map the caller has
 * had.
 */
void jit_file_read(struct binary *binary, int *fd, size_t parsed, struct buffer *contents);
/*
 * Whether the contents start with what was recorded, or there is no id to tell by. A perf map is
 * cut there, since later lines tell of later code.
 */
bool jit_file_match(const struct binary *binary, struct buffer *contents);
