/*
 * The language runtimes that mprof knows: how each is recognised, what `record --jit` sets for it,
 * and what to advise. A runtime is recognised by the name of a file that its process maps, so a
 * recording tells the same on any machine.
 */
#pragma once

#include "util/base/core.h"

/* An environment variable. */
struct runtime_setting {
	const char *name, *value;
	bool is_list; /* of options: the user's own follow, and so win. Else theirs is left alone.
		       */
};

struct runtime {
	const char *name;
	const char *files[4]; /* patterns for fnmatch() */
	struct runtime_setting settings[8];

	bool is_interpreter; /* without a perf map, stacks show only its own C functions */
	bool is_jvm;

	/* Whole sentences: how to get names for its code, and longer stacks. Either may be NULL. */
	const char *for_names, *for_stacks;
};

/* Go has no file of its own to be recognised by. */
extern const struct runtime go_runtime;
extern const struct runtime *const python_runtime;

/* The runtime that a file of this base name is, or NULL. */
const struct runtime *runtime_of_file(const char *name);
/* Adds every runtime's settings to mprof's environment, for the workload to inherit. */
void runtimes_set_environment(void);
