/* What the BPF programs and mprof agree on. Both sides compile it. */
#pragma once

#include <linux/types.h>

/* A payload starts with its kind. No field of an ordinary sample has such a number at that place.
 */
enum payload_kind {
	PAYLOAD_STACK_PAGE = 0x6d700001, /* then the page's address, and its bytes */
	PAYLOAD_PYTHON,
	PAYLOAD_PYTHON_CODE,
	PAYLOAD_KINDS_END
};

enum {
	STACK_PAGE_SIZE = 4096, /* no machine has smaller pages */
	DEEPEST_STACK = 2 << 20
};

/* Where members lie in this kernel's structs, in bytes. */
struct kernel_offsets {
	__u32 regs_sp;
	__u32 task_mm, mm_start_code, mm_end_code, mm_start_stack;
	__u32 task_start_time, task_exec_count;
	__u32 task_thread_pointer;
	__u32 task_group_leader, task_thread_pid;
	__u32 pid_level, pid_numbers, namespace_inode;
};

struct helper_settings {
	struct kernel_offsets offsets;
	__u32 pid_namespace;        /* the inode of mprof's own */
	__u32 tcb_points_to_itself; /* as x86-64's ABI demands of a C library */
	__u32 dump_size;            /* what the kernel is sure to copy of a stack */
	__u32 ring_allowance;       /* the bytes that pages may take of a ring */
	__u32 round;                /* goes up as mprof starts to empty the rings */
	__u32 is_draining;          /* until it has finished */
	__u32 has_skipped;          /* the program's own: a stack came too fast to be copied */
};
