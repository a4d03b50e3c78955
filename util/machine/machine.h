/*
 * Follows a recording's records, to know which binary was at which address at each point in it.
 * A machine is the host or one KVM guest, with its kernel's mappings; tasks.h has the processes.
 */
#pragma once

#include "arch/arch.h"
#include "util/machine/tasks.h"

struct machine {
	s32 pid; /* HOST_PID, DEFAULT_GUEST_PID, or that of the guest's VMM */
	struct space *kernel;
	struct space *python; /* the functions of all its Python processes: see python_frame.h */
	u64 version;          /* as a process's, for the kernel's mappings */
	VEC(struct binary *) binaries;
};

struct machines {
	VEC(struct machine *) all;
	struct map by_pid;
	struct tasks tasks; /* a guest's samples name the VMM's thread */
	struct binaries *binaries;
	const struct header *header;
	u64 mappings_lost_until; /* when the latest loss of records ended; 0 if there was none */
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

/* Whether a process's mapping is of code that only a perf map or a jitdump can name. */
bool mapping_is_jit_code(const struct mmap_record *mmap);
/* Makes the key of what a mapping is of. The key's path may be in `scratch`. */
struct binary_key machines_describe(const struct machines *machines, const struct mmap_record *mmap,
				    u64 time, struct buffer *scratch);
NEVER_NULL struct binary *machines_binary(struct machines *machines, const struct binary_key *key);
