#include "util/capture/swap_guard.h"

#include "util/events/refusal.h"
#include "util/workload/descriptors.h"

int swap_guard_open(u32 tid)
{
	struct perf_event_attr attr = dummy_attr();
	AUTO_CLOSE int fd = perf_event_open(&attr, (int)tid, -1, -1, 0);

	return fd >= 0 && descriptors_leave_room(fd) ? TAKE_FD(fd) : -1;
}
