/* Tells the walker of each process that maps CPython, and loads the walker for the first. */
#pragma once

#include "util/machine/machine.h"

/* Zeroed, it is empty. */
struct python_watch {
	struct map told;    /* by pid: a hash of its key */
	struct map waiting; /* by pid: its interpreter, if it is still in exec() or is gone */
};

/* Before a command starts. If it is Python, the walker is loaded now and is ready for it. */
void python_watch_command(struct helper *helper, const char *program);
/* For each mapping of code, as early as can be: until then, samples have no Python frames. */
void python_watch_mapping(struct python_watch *watch, struct helper *helper, struct binary *binary,
			  const struct mmap_record *mmap);
/* A child has its parent's key, which only it can tell if the parent was gone too soon. */
void python_watch_fork(struct python_watch *watch, struct helper *helper, u32 parent, u32 child);
void python_watch_free(struct python_watch *watch);
