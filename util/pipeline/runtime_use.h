/* How much of a recording was spent in which language runtime, so that advice can fit it. */
#pragma once

#include "util/binary/runtime.h"
#include "util/pipeline/item.h"

/* Counts of samples. A zeroed one is empty. */
struct runtime_use {
	u64 all;
	bool has_python_frames;
	struct map in_processes;    /* by the address of their runtime */
	struct map in_interpreters; /* by the process's perf map, or else by the interpreter */
	struct map in_jit_code;     /* by the address of the binary that should name it */
};

void runtime_use_note(struct runtime_use *use, const struct item *item);
void runtime_use_free(struct runtime_use *use);

/* The runtime whose processes have most of the samples, or NULL. */
const struct runtime *runtime_use_main(const struct runtime_use *use);
/* The busiest interpreter whose program's functions are not shown; NULL if none matters. */
const struct runtime *runtime_use_interpreter(const struct runtime_use *use);
/* Likewise of the JIT binaries that have no names. Gives the samples in all of those. */
struct binary *runtime_use_unnamed_jit(const struct runtime_use *use, u64 *samples);

/* The runtime that a binary is, was made by, or has built in; else NULL. */
const struct runtime *runtime_of_binary(struct binary *binary);
