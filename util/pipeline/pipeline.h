/*
 * The program's spine: the stages between a source of records and whatever consumes them.
 *
 *   hold_binaries   live only: opens each binary before it can be deleted
 *   order           merges the CPUs' records into time order
 *   deferred        files only: joins call chains that the kernel recorded in two parts
 *   machines        follows processes, threads and mappings; losses and coverage look on
 *   moved_text      live only: knows a file's code that was copied to anonymous memory
 *   unwind          turns a sample's registers and stack into a call chain
 *   python_stack    live only: puts Python's frames among the native ones
 *   off_cpu         live only: turns context switches into waits
 *
 * The first three are sources on top of a source. The others work on items.
 */
#pragma once

#include "util/pipeline/coverage.h"
#include "util/pipeline/losses.h"
#include "util/pipeline/off_cpu.h"
#include "util/pipeline/python_stack.h"
#include "util/pipeline/reruns.h"
#include "util/pipeline/runtime_use.h"
#include "util/unwind/unwind.h"

struct pipeline_options {
	struct search_options search;
	bool live;       /* the source is the kernel's rings */
	bool unwind;     /* turn stack dumps into chains */
	bool keep_dumps; /* unwind only to learn which binaries the stacks pass through */
	bool force_libunwind;
	bool asks_jvms;  /* at the end, for their perf maps */
	bool for_naming; /* place JIT code, and give each counter of a group its own sample */
};

struct pipeline {
	struct pipeline_options options;
	struct source *source;
	struct header *header;
	struct machines *machines;
	struct unwinder unwinder;
	struct python_stacks python;
	const struct arch *arch;
	struct off_cpu *off_cpu; /* NULL unless waits are being captured */
	bool has_unusable_names; /* the table is damaged, or of a later version */

	struct losses losses;
	struct coverage coverage;
	struct runtime_use runtime_use;
	struct reruns reruns;
	struct buffer moved_text; /* the record that stands in for one of the kernel's */
	u64 strays;               /* samples of no known event */

	u64 followed_until;         /* the latest time of a record that the machines have had */
	size_t binaries_at_closing; /* see upkeep.h */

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
