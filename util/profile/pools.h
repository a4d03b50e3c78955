/* A pool is the threads whose names differ only by numbers, such as worker-1 and worker-2. */
#pragma once

#include "util/profile/profile.h"

/* Sets every origin's `pool`: its comm, with a star for each number that differs in the pool. */
void pools_name(struct profile *profile);
