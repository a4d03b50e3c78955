/* Names for code that a runtime made: /tmp/perf-PID.map and jitdump files. */
#pragma once

#include "util/binary/binary.h"
#include "util/symbols/symtab.h"

/* A jitdump's function, from when it was placed at an address. */
struct jit_load {
	u64 time, address, size;
	u64 offset; /* unique in the binary, though addresses are reused */
};

/* The number in "perf-PID.map" or "jit-PID.dump". */
s32 jit_path_pid(const char *path);

/* While process `pid` runs: notes who it is and where its file is, which may be in a container. */
void jit_hold(struct binary *binary, s32 pid);
/* When recording ends: caches the file, and gives the binary an id made from its contents. */
MUST_USE struct error *jit_keep(struct binary *binary);

/* Parses what the file has gained, as lookups do. Only a live process's is read more than once. */
void jit_read(struct binary *binary);
/* NULL past the last. */
const struct jit_load *jit_load_at(struct binary *binary, size_t index);
const struct symbol *jit_symbol(struct binary *binary, u64 offset);
bool jit_has_symbols(struct binary *binary);
bool jit_is_from_python(struct binary *binary);
void jit_free(struct jit *jit);

/* Takes in what is whole at the start of more of the file. Returns the bytes used. */
size_t jit_parse(struct binary *binary, struct cursor in);
