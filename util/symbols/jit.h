/*
 * The name source for code that a runtime made, and listed in a perf map or a jitdump. A load says
 * from when a range of addresses stood for which offsets. A jitdump gives the time of each load;
 * for a perf map, see perf_map.h.
 */
#pragma once

#include "util/binary/binary.h"
#include "util/symbols/symtab.h"

/* Parses what the file has gained, as lookups do. Only a live process's is read more than once. */
void jit_read(struct binary *binary);
/* NULL past the last, and for a load that came after `time`. */
const struct jit_load *jit_load_at(struct binary *binary, size_t index, u64 time);
/* See perf_map_forget(). */
size_t jit_forget_replaced(struct binary *binary, size_t loads_used);
/* Whether it takes the loads to name an address. */
bool jit_needs_loads(struct binary *binary, u64 address);
/* The result lasts until the next call. */
const struct symbol *jit_symbol(struct binary *binary, u64 offset);
bool jit_is_from_python(struct binary *binary);

/* Takes in what is whole at the start of more of the file. Returns the bytes used. */
size_t jit_parse(struct binary *binary, struct cursor in);
