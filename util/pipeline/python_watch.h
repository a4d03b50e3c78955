/* Tells the walker of each process that maps CPython, and loads the walker for the first. */
#pragma once

#include "util/machine/machine.h"

/* Zeroed, it is empty. */
struct python_watch {
	bool tried_to_load, is_loaded;
	struct map told;    /* by pid: a hash of its key */
	struct map waiting; /* by pid: a struct python_process, while it is still in exec() */
};

/* For each mapping of code, as early as can be: until then, samples have no Python frames. */
void python_watch_mapping(struct python_watch *watch, struct helper *helper, struct binary *binary,
			  const struct mmap_record *mmap);
void python_watch_free(struct python_watch *watch);
