/* The kernel's ring buffers: one for each CPU, shared by every counter on it. */
#pragma once

#include "util/format/source.h"

struct ring {
	int fd, cpu;
	struct perf_event_mmap_page *control;
	const u8 *data;
	size_t size;         /* a power of two */
	const u8 *filled_by; /* in the last chunk, the record that left it too full; or NULL */
	u16 payload_offset;  /* of the raw data in the BPF helper's records; 0 without a helper */
};

typedef VEC(struct ring) ring_vec;

struct rings_options {
	const u32_vec *cpus;
	size_t size;
	bool may_shrink;  /* to the largest that locked memory allows */
	bool for_machine; /* a refusal then names the permission that whole CPUs will need */
	bool only_wakes;  /* they are never read, and poll() returns for each record */
};

MUST_USE struct error *rings_open(ring_vec *rings, struct rings_options options);
void rings_close(ring_vec *rings);

struct drained {
	struct chunk *chunk;
	u64 time; /* every record from before this is in the chunk, or in an earlier one */
	bool has_mappings;
	bool overflowed; /* a ring got too full to take even a mapping */
};

/*
 * Moves the records of all rings, and a FINISHED_ROUND, into a new chunk. Samples that end in a
 * stack dump of `dump_size` bytes lose the part of it that the kernel did not fill, and each is
 * followed by its payloads (util/bpf/payload.h).
 */
struct drained rings_drain(const ring_vec *rings, u32 dump_size);
/*
 * Has malloc keep freed chunks, as fresh pages cost more than the copy into them. It also grows its
 * heaps in large steps, since each step waits for any thread that holds the address space's lock.
 */
void rings_reuse_memory(void);
