/* Worker threads. MPROF_THREADS sets how many; results must not depend on it. */
#pragma once

#include "util/base/core.h"

size_t parallel_width(void);
/* Calls work(context, i) for each i below `count`, starting them in order, and waits for all. */
void parallel_for(size_t count, void (*work)(void *context, size_t index), void *context);
