/*
 * Drops the kernel's records that were not asked for: switches that only timed threads, samples
 * that two counters took twice, and the records of processes outside the target.
 */
#pragma once

#include "util/format/source.h"

struct sieve {
	bool drops_switches;      /* they were only there to time threads */
	bool drops_duplicates;    /* some threads may have two counters for an event */
	const u32_vec *wait_cpus; /* if not NULL, the only CPUs on which a wait may begin */
	s32 dropped_pid;          /* 0 for none */
	struct map only_pids;     /* if not empty, the only processes to keep */
	struct map first_ids;     /* by thread, event and CPU */
};

bool sieve_keeps(struct sieve *sieve, const struct header *header, const struct record *record);
void sieve_free(struct sieve *sieve);
