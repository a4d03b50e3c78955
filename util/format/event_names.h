/* The names of the kernel's generic events, for parsing, listing and naming. */
#pragma once

#include <linux/perf_event.h>

#include "util/base/core.h"

struct generic_event {
	u32 type;
	u64 config;
	char name[40];
	const char *alias; /* may be NULL */
};

/* Hardware, software, then cache events. False past the last. */
bool generic_event_at(size_t index, struct generic_event *out);
/* For recordings that name no events. The caller frees it. */
NEVER_NULL char *event_name_from_attr(const struct perf_event_attr *attr);
