/*
 * Asks a running HotSpot JVM to write its perf map, as `jcmd PID Compiler.perfmap` does. A JVM
 * takes such commands on a socket, which it opens when it gets SIGQUIT and finds a trigger file.
 */
#pragma once

#include "util/base/error.h"

/* Leaves alone a process that is not a JVM, and signals none that has not said it will answer. */
MUST_USE struct error *jvm_write_map(u32 pid);
