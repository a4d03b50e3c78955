/*
 * The name source for code that a runtime made. A perf map is a text file of address ranges and
 * names, and its offsets are addresses. A jitdump also says when each function was placed, so
 * each function gets offsets of its own.
 */
#pragma once

#include "util/binary/binary.h"
#include "util/symbols/symtab.h"

/* Parses what the file has gained, as lookups do. Only a live process's is read more than once. */
void jit_read(struct binary *binary);
/* NULL past the last. */
const struct jit_load *jit_load_at(struct binary *binary, size_t index);
const struct symbol *jit_symbol(struct binary *binary, u64 offset);
bool jit_is_from_python(struct binary *binary);

/* Takes in what is whole at the start of more of the file. Returns the bytes used. */
size_t jit_parse(struct binary *binary, struct cursor in);
