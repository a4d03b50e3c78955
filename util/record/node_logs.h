/*
 * When node writes a perf map, it also writes an isolate-ADDRESS-PID-v8.log to its directory.
 * NODE_OPTIONS cannot turn that off, so `record --jit` removes those that it caused.
 */
#pragma once

#include "util/binary/binary.h"

/* Those that bear the pid of a recorded process, and were made after this wall-clock time. */
void node_logs_remove(const struct binaries *recorded, u64 since);
