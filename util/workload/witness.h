/*
 * Tells a signal that was sent to mprof's whole process group from one sent to mprof alone. The
 * kernel does not say which it was, so an idle child in the same group is asked if it got one too.
 */
#pragma once

#include <sys/types.h>

#include "util/base/core.h"

struct witness {
	pid_t pid; /* 0 if there is none */
	int socket;
};

/* The calling thread must have every signal blocked. `command` is the end of mprof's own argv. */
struct witness witness_start(char **command);
/* Whether it has got this signal since it was last asked. */
bool witness_saw(const struct witness *witness, int number);
void witness_stop(struct witness *witness);

/* Takes this blocked signal if it is pending or comes in time. The patience is under a second. */
bool signal_take(int number, u64 patience_ns);
