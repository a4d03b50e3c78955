/* Each thread takes a descriptor for each event and CPU, so mprof can run short of them. */
#pragma once

#include <sys/resource.h>

#include "util/base/core.h"

/* Whether that many leave a quarter of the limit for everything else. */
static inline bool descriptors_leave_room(u64 count)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && count < limit.rlim_cur / 4 * 3;
}
