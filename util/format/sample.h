/* Samples, and the sample-like trailer that other kernel records carry. */
#pragma once

#include "util/format/source.h"

/* No field says that mprof's unwinder made an event's chains, so this limit on their length does.
 */
#define UNWOUND_MAX_STACK 8000

#define FORMAT_LOST BIT(4) /* PERF_FORMAT_LOST, which older headers lack */

struct chain {
	const unaligned_u64 *entries; /* addresses from the leaf up, among PERF_CONTEXT_* markers */
	size_t len;
};

static inline bool chain_is_marker(u64 entry)
{
	return entry >= (u64)PERF_CONTEXT_MAX;
}

/* A field that the event does not record is 0, or -1 for pid, tid and cpu. */
struct sample {
	struct event *event; /* NULL if the id is unknown */
	u64 ip, time, period, address, id;
	s32 pid, tid, cpu;
	u16 cpumode;
	struct chain chain;
	const unaligned_u64 *counts; /* PERF_SAMPLE_READ: see sample_count_at() */
	const u8 *raw;
	u32 raw_size;
	u64 registers_abi;
	const unaligned_u64 *registers;
	const u8 *stack;
	u64 stack_size; /* the valid bytes */

	/* Where the chain, and the registers and stack, lie in the record: for rewriting it. */
	struct {
		u16 start, end;
	} chain_span, dump_span;
};

static inline bool cpumode_is_guest(u16 cpumode)
{
	return cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
}

static inline bool cpumode_is_kernel(u16 cpumode)
{
	return cpumode == PERF_RECORD_MISC_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
}

static inline bool sample_in_kernel(const struct sample *sample)
{
	if (!cpumode_is_guest(sample->cpumode))
		return sample->cpumode == PERF_RECORD_MISC_KERNEL;

	/* KVM can report a guest's mode as of its last preemption; the address is reliable. */
	bool in_upper_half = sample->ip >> 63, in_upper_half_of_32_bits = sample->ip >> 31 == 1;

	return in_upper_half || (in_upper_half_of_32_bits && cpumode_is_kernel(sample->cpumode));
}

/* Parses a sample, or another record's trailer. False if the record is too short for it. */
bool sample_parse(const struct header *header, const struct record *record, struct sample *sample);
/* Only the time; 0 if there is none. */
u64 record_time(const struct header *header, const struct record *record);

/* The cumulative value and id of each counter that a sample read. False past the last. */
bool sample_count_at(const struct sample *sample, size_t index, u64 *value, u64 *id);
/*
 * Replaces `out` with the addresses to look up for the sample and a chain, from the leaf. Returns
 * how many at the start are the kernel's.
 */
size_t sample_list_addresses(const struct sample *sample, struct chain chain, u64_vec *out);
/* Whether the chain stops short of its thread's root. */
bool sample_is_truncated(const struct sample *sample);

/* Replaces the period in a sample that has one, and that the caller owns. */
void sample_set_period(u8 *bytes, const struct event *event, u64 period);
/* Appends the record with `sample->chain` as its chain, and without registers and stack. */
void sample_write_unwound(struct buffer *out, const struct record *record,
			  const struct sample *sample);
/* Appends a sample made from scratch, of the fields up to and including the chain. */
void sample_write(struct buffer *out, const struct sample *sample);
void sample_write_trailer(struct buffer *out, const struct sample *sample);
