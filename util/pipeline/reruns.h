/* Notices when one program runs many times, as a compiler does in a build, to suggest --args. */
#pragma once

#include "util/pipeline/item.h"

/* A zeroed one is empty. */
struct reruns {
	struct map runs, samples; /* by the address of a command's name */
	u64 all_samples;          /* these count only the first event */
	bool has_arguments;       /* the recording has command lines */
};

void reruns_note_sample(struct reruns *reruns, const struct item *item);
/* Takes in any other record, once the tasks have. */
void reruns_note_record(struct reruns *reruns, struct tasks *tasks, const struct record *record);
/* The busiest of those that ran many times, or NULL if none matters. Gives how many. */
const char *reruns_busiest(const struct reruns *reruns, u64 *runs);
void reruns_free(struct reruns *reruns);
