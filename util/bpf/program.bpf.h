/* What every BPF program of mprof's starts with. A program runs just before its sample is written.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "util/bpf/shared.h"

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

/* A program that returned 0 would suppress the sample. */
#define KEEP_SAMPLE 1

/* The kernel lets only programs with a GPL-compatible licence read memory. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* For each CPU, an event that writes to the ring which also gets the samples. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(u32));
	__uint(value_size, sizeof(u32));
} output SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct helper_settings);
} settings SEC(".maps");

static __always_inline struct helper_settings *current_settings(void)
{
	return bpf_map_lookup_elem(&settings, &(u32){ 0 });
}

/* `data` starts with a u32, the payload's kind. False if the ring is full. */
static __always_inline bool send_payload(void *context, void *data, u32 size)
{
	return !bpf_perf_event_output(context, &output, BPF_F_CURRENT_CPU, data, size);
}

/* 0 if it cannot be read. */
static __always_inline u64 kernel_word(u64 address)
{
	u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

/* Where the C library keeps the thread's own data. */
static __always_inline u64 thread_pointer(void)
{
	const struct helper_settings *given = current_settings();

	return given ? kernel_word(bpf_get_current_task() + given->offsets.task_thread_pointer) : 0;
}

/* Also of a thread that is in the kernel. */
static __always_inline u64 user_stack_pointer(void)
{
	const struct helper_settings *given = current_settings();
	u64 registers = bpf_task_pt_regs(bpf_get_current_task_btf());

	return given ? kernel_word(registers + given->offsets.regs_sp) : 0;
}

/* The process's id as mprof's records have it; 0 if it is outside mprof's pid namespace. */
static __always_inline u32 current_pid(void)
{
	enum {
		INITIAL_PID_NAMESPACE = 0xeffffffc,
		MOST_LEVELS = 32
	};
	const struct helper_settings *given = current_settings();

	if (!given || given->pid_namespace == INITIAL_PID_NAMESPACE)
		return bpf_get_current_pid_tgid() >> 32;

	/* A process has a struct upid, an id and a namespace, for each level that it is seen at. */
	const struct kernel_offsets *offsets = &given->offsets;
	u64 leader = kernel_word(bpf_get_current_task() + offsets->task_group_leader);
	u64 pid = kernel_word(leader + offsets->task_thread_pid);
	u32 own_level = kernel_word(pid + offsets->pid_level);
	u64 upid = pid + offsets->pid_numbers, found = 0;

	for (u32 level = 0; level <= own_level && level <= MOST_LEVELS; level++) {
		u64 namespace = kernel_word(upid + sizeof(u64));

		if ((u32)kernel_word(namespace + offsets->namespace_inode) ==
		    given->pid_namespace) {
			found = upid;
			break;
		}
		upid += 2 * sizeof(u64);
	}
	return kernel_word(found);
}
