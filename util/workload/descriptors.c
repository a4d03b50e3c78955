#include "util/workload/descriptors.h"

#include <sys/resource.h>

static struct rlimit inherited;

void descriptors_allow_many(void)
{
	if (inherited.rlim_max)
		return;
	getrlimit(RLIMIT_NOFILE, &inherited);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ inherited.rlim_max, inherited.rlim_max });
}

void descriptors_restore_limit(void)
{
	setrlimit(RLIMIT_NOFILE, &inherited);
}

bool descriptors_leave_room(u64 count)
{
	return count < inherited.rlim_max / 4 * 3;
}
