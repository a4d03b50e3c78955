#include "util/capture/remap.h"

#include "util/base/proc.h"
#include "util/capture/existing.h"

#define TIME_SLICE NSEC_PER_MSEC

/* Before Linux 6.0 the kernel does not say whose records it dropped. */
static bool may_have_lost_mappings(struct remap *remap)
{
	struct counter_totals totals = counters_read(remap->trackers, 0);
	bool lost_more = totals.lost != remap->records_lost;

	remap->records_lost = totals.lost;
	return lost_more || !totals.knows_lost;
}

void remap_after_overflow(struct remap *remap, u64 since, struct buffer *out)
{
	if (!may_have_lost_mappings(remap))
		return;
	lost_mappings_write(out, remap->header, since, clock_now(CLOCK_MONOTONIC));
	remap->unread.len = 0;
	if (remap->times) {
		cpu_times_list_processes(remap->times, &remap->unread);
		proc_add_descendants(&remap->unread); /* their FORK records may be lost too */
	} else {
		proc_list_processes(&remap->unread);
	}
}

void remap_continue(struct remap *remap, struct buffer *out)
{
	u64 start = clock_now(CLOCK_MONOTONIC);

	for (u64 now = start; remap->unread.len && now < start + TIME_SLICE;
	     now = clock_now(CLOCK_MONOTONIC))
		existing_process(out, remap->header, remap->unread.items[--remap->unread.len], now);
}
