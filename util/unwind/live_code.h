/*
 * Unwind rules for JIT code, from the code itself, which only the running process has.
 *
 * Each page that is read is kept with its rules. They serve until the page is seen to have changed,
 * and so also for the samples that are still on their way when the process ends.
 */
#pragma once

#include "util/base/map.h"

struct snapshot;

/* A zeroed one is empty. */
struct live_code {
	struct map pages;
};

/*
 * NULL if the code cannot be read, or shows no way out. The rule lasts until the next call.
 * `keeps_records` is as in way_out.h.
 */
const struct rule *live_code_rule(struct live_code *live, const struct snapshot *snapshot, u64 pc,
				  bool exact, bool keeps_records);
void live_code_free(struct live_code *live);
