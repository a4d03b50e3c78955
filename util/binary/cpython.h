/* What a CPython program or library tells of itself, even when it is stripped. */
#pragma once

#include "util/base/ranges.h"
#include "util/binary/binary.h"
#include "util/bpf/python.h"

#define CPYTHON_VERSIONS "3.9 to 3.15"

struct cpython {
	bool is_known; /* else only the version may be set */
	const char *version;
	struct python_layout layout;
	u64 runtime, code_type; /* ELF addresses of _PyRuntime and PyCode_Type */
	/* The offsets of _PyEval_EvalFrameDefault, and of the part that was moved out as cold. */
	struct range evaluator, cold_evaluator;
};

/* NULL if it is not CPython's interpreter. The result lasts as long as the binary. */
const struct cpython *cpython_of(struct binary *binary);

static inline bool cpython_is_evaluator(const struct cpython *cpython, u64 offset)
{
	return (offset >= cpython->evaluator.start && offset < cpython->evaluator.end) ||
	       (offset >= cpython->cold_evaluator.start && offset < cpython->cold_evaluator.end);
}
