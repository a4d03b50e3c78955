/*
 * A pool is the threads and processes of one program whose names differ only by numbers, such as
 * worker-1 and worker-2. The programs sha1sum and sha256sum are no pool.
 */
#pragma once

#include "util/profile/profile.h"

/*
 * Sets every origin's `pool`: its comm, with a star for each number that differs in the pool. The
 * threads of `other` count too, so that a diff's rows match. It may be NULL.
 */
void pools_name(struct profile *profile, const struct profile *other);
