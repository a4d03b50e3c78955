/* Every machine in a recording. The host is one of them, with no place of its own. */
#pragma once

#include "arch/arch.h"
#include "util/machine/tasks.h"

struct machine {
	s32 pid; /* HOST_PID, DEFAULT_GUEST_PID, or that of the guest's VMM */
	struct space *kernel;
	u64 version; /* as a process's, for the kernel's mappings */
	VEC(struct binary *) binaries;
};

struct machines {
	VEC(struct machine *) all;
	struct map by_pid;
	struct tasks tasks; /* a guest's samples name the VMM's thread */
	struct binaries *binaries;
	const struct header *header;
	u64 mappings_lost_until; /* the end of the latest such gap; 0 if there was none */
};

NEVER_NULL struct machines *machines_new(const struct search_options *search,
					 const struct header *header);
void machines_free(struct machines *machines);

/* The recording's; NULL if mprof cannot unwind it. */
const struct arch *machines_arch(const struct machines *machines);

/* Follows a record that is not a sample. False if it is malformed. */
bool machines_update(struct machines *machines, const struct record *record, u64 time);
/* The machine that a sample was taken in. */
NEVER_NULL struct machine *machines_find(struct machines *machines, const struct sample *sample);

/* Gives a forked child a JIT map of its own, which falls back on its parent's. */
void machines_adopt_jit_code(struct machines *machines, struct process *process);

/* Says what a mapping is of. `path` may end up in `scratch`. */
struct binary_key machines_describe(const struct machines *machines, const struct mmap_record *mmap,
				    u64 time, struct buffer *scratch);
NEVER_NULL struct binary *machines_binary(struct machines *machines, const struct binary_key *key);

static inline bool cpumode_is_guest(u16 cpumode)
{
	return cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
}

static inline bool sample_in_kernel(const struct sample *sample)
{
	/* KVM can report a guest's mode as of its last preemption; the address is reliable. */
	if (cpumode_is_guest(sample->cpumode))
		return sample->ip >> 63 || (sample->cpumode == PERF_RECORD_MISC_GUEST_KERNEL &&
					    !(sample->ip >> 32) && sample->ip >> 31);
	return sample->cpumode == PERF_RECORD_MISC_KERNEL;
}
