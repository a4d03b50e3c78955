/*
 * Finds out when the lines of a perf map were written, as the map itself does not say.
 *
 * One thread sleeps until a watched map is written, and then adds what is new to a copy of the
 * map's text. A map that is written anew goes after its old lines, so the text only ever grows.
 * What it has gained between two looks is a batch. The thread looks less often while maps keep
 * growing.
 */
#pragma once

#include "util/base/buffer.h"

struct map_batch {
	u64 end;       /* the text's size */
	u64 after, by; /* on CLOCK_MONOTONIC. The first batch is after 0. */
};

typedef VEC(struct map_batch) map_batch_vec;

struct map_watch;

/*
 * The file need not exist yet. `directory` must stay open until map_watch_end_all(). Only a file of
 * this user's, and changed since this wall-clock time, is copied.
 */
NEVER_NULL struct map_watch *map_watch_new(int directory, const char *name, u32 uid, u64 since);
/* Starts watching, if the file has appeared. That costs a system call until it has. */
void map_watch_begin(struct map_watch *watch);
/* Stops watching until the next map_watch_begin(), and moves the text out of memory. */
void map_watch_pause(struct map_watch *watch);
/* Looks now, and adds to `batches` those that it lacks. */
void map_watch_update(struct map_watch *watch, map_batch_vec *batches);
/* Looks now, and adds the text's whole lines from that offset on. */
void map_watch_read(struct map_watch *watch, size_t from, struct buffer *lines);
/* Looks now. `earlier_lines` may be NULL, or else gains the lines that the map has lost. */
bool map_watch_was_rewritten(struct map_watch *watch, struct buffer *earlier_lines);
/* Ends the thread, and frees every watch. */
void map_watch_end_all(void);
