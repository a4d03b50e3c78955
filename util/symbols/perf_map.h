/*
 * A perf map is a text file in which each line names a range of addresses. A runtime adds a line
 * just before it runs new code, and may give that code the addresses of code that it has freed.
 *
 * An address is its own offset, which stands for that address at any time. Its name is ambiguous
 * if lines disagree on it. Where the lines' times are known, loads give each line two more ranges
 * of offsets: one for while its batch was being written, and one for afterwards.
 */
#pragma once

#include "util/base/arena.h"
#include "util/base/cursor.h"
#include "util/format/name_table.h"
#include "util/symbols/map_watch.h"
#include "util/symbols/symtab.h"

typedef VEC(struct jit_load) jit_load_vec;

struct map_line {
	const char *name;
	u64 address;
	u64 file_end; /* just past its newline */
	u64 offset;   /* once it has been placed, as is the batch */
	u32 size, batch;
};

/* A zeroed one is empty. */
struct perf_map {
	VEC(struct map_line) lines;
	range_vec ranges;
	u64 bytes_parsed;
	size_t lines_placed, batches_placed;
	size_t lines_kept; /* by the last perf_map_forget() */
	u64 offsets_used;
};

/* Takes in the whole lines at the start of more of the file. Returns the bytes used. */
size_t perf_map_parse(struct perf_map *map, struct cursor in, struct arena *names);
/*
 * Appends the loads for the batches that are new, whose lines must have been parsed. If the process
 * is no longer sampled, `ran_until` is when its own code last was; else it is UINT64_MAX.
 */
void perf_map_place(struct perf_map *map, const map_batch_vec *batches, u64 ran_until,
		    jit_load_vec *loads);
/*
 * Drops the lines that later ones have wholly replaced within the first `loads_used` loads, with
 * their own loads and their `names`. Returns how many loads that was. It waits until the map has
 * doubled, and so may be called often.
 */
size_t perf_map_forget(struct perf_map *map, jit_load_vec *loads, size_t loads_used,
		       struct arena *names);
/* False if no line has the offset. The symbol's start is an offset too. */
bool perf_map_find(const struct perf_map *map, u64 offset, struct arena *names,
		   struct symbol *symbol);
/* Whether lines give the address different names. */
bool perf_map_is_reused(const struct perf_map *map, u64 address);
void perf_map_free(struct perf_map *map);
