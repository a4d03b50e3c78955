/*
 * The stages that every command shares: records in time order, the machines kept up to date,
 * and each sample with its thread and its call chain.
 */
#pragma once

#include "util/machine/machine.h"
#include "util/pipeline/coverage.h"
#include "util/unwind/unwind.h"

struct pipeline_options {
	struct search_options search;
	bool live;       /* the source is the kernel's rings */
	bool unwind;     /* turn stack dumps into chains */
	bool keep_dumps; /* unwind only to learn which binaries the stacks pass through */
	bool force_libunwind;
	bool for_naming; /* follow jitdumps, and give each counter of a group its own sample */
};

struct item {
	struct record record;
	struct sample sample;       /* for other records, their trailer */
	struct thread *thread;      /* of a sample; or of a READ or EXIT record, if known */
	struct unsampled unsampled; /* what a record other than a sample reveals */
	/* For samples only: */
	struct machine *machine;
	bool unwound; /* its chain is to replace the one in its record, and any stack dump */
};

/* What was mapped at one of a sample's addresses. A guest's processes are not known. */
static inline const struct mapping *item_find(const struct item *item, u64 address, bool in_kernel)
{
	if (in_kernel)
		return space_find(item->machine->kernel, address);
	return item->machine->pid == HOST_PID ? process_find(item->thread->process, address) : NULL;
}

struct event_losses {
	u64 in_rings;    /* from LOST records, which blame whichever event writes next */
	u64 summarized;  /* the same losses, as the recorder read them from each event */
	u64 in_hardware; /* from the kernel's own LOST_SAMPLES */
	u64 throttles;
};

struct pipeline {
	struct pipeline_options options;
	struct source *source;
	struct header *header;
	struct machines *machines;
	struct unwinder unwinder;
	const struct arch *arch;

	VEC(struct event_losses) losses; /* by event */
	bool losses_summarized;
	struct coverage coverage;
	u64 strays; /* samples of no known event */

	struct item group; /* a sample whose counters are being handed out */
	size_t next_counter;
	struct map counter_values;
};

/* Takes over `source`. */
NEVER_NULL struct pipeline *pipeline_new(struct source *source,
					 const struct pipeline_options *options);
void pipeline_free(struct pipeline *pipeline);
DEFINE_DROP(pipeline)

/* The item lasts until the next call. After false, ask pipeline_end() why. */
bool pipeline_next(struct pipeline *pipeline, struct item *item);
MUST_USE struct error *pipeline_end(struct pipeline *pipeline);

u64 pipeline_lost(const struct pipeline *pipeline, const struct event *event);
/* Whether that count is known to be of samples alone, and not also of other records. */
bool pipeline_lost_only_samples(const struct pipeline *pipeline, const struct event *event);
/* Appends a line for each kind of thread, process or mapping that the recording missed. */
void pipeline_describe_missed(const struct pipeline *pipeline, struct buffer *out);
u64 pipeline_throttles(const struct pipeline *pipeline, const struct event *event);
