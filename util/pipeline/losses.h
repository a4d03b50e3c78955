/* The samples that the kernel says it lost, by event, and how often it throttled each event. */
#pragma once

#include "util/format/record.h"

struct event_losses {
	u64 in_rings;    /* from LOST records, which blame whichever event writes next */
	u64 summarized;  /* the same losses, as the recorder read them from each event */
	u64 in_hardware; /* from the kernel's own LOST_SAMPLES */
	u64 throttles;
};

/* Zeroed, it has none. */
struct losses {
	VEC(struct event_losses) by_event;
	bool has_summary;
};

/* Takes in any record but a sample. */
void losses_note(struct losses *losses, const struct record *record, const struct sample *trailer);

u64 losses_count(const struct losses *losses, const struct event *event);
/* Whether that count is known to be of samples alone, and not also of other records. */
bool losses_are_only_samples(const struct losses *losses, const struct event *event);
u64 losses_throttles(const struct losses *losses, const struct event *event);
/* Whether any ring was ever full. */
bool losses_have_overflow(const struct losses *losses);
void losses_free(struct losses *losses);
