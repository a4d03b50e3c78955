/*
 * The one parser of what /proc says about processes and threads, and /sys about CPUs. Any of them
 * may be gone by the time that the answer is used. Others only open files through /proc's links.
 */
#pragma once

#include "util/base/buffer.h"

/* /sys, or SYSFS_PATH if that is set. */
NEVER_NULL const char *sysfs_root(void);
u32_vec online_cpus(void);

/* These append to a list, in the kernel's order. For threads that is oldest first. */
void proc_list_processes(u32_vec *pids);
void proc_list_threads(u32 pid, u32_vec *tids);
/* Appends the descendants of the processes in the list, parents first. Leaves out mprof's own. */
void proc_add_descendants(u32_vec *pids);

/* All zero if there is no such thread. */
struct proc_status {
	char state; /* 'R' for running, 'T' for stopped, 'Z' for a zombie, and so on */
	u32 pid, parent_pid;
	u32 inner_pid; /* as the process itself sees it, in its own pid namespace */
	u32 thread_count;
	u32 file_uid;                        /* the user who owns the files that it creates */
	u64 ignored_signals, caught_signals; /* bit 0 is signal 1 */
};

struct proc_status proc_status(u32 tid);
bool proc_thread_is_gone(u32 tid);
/* Whether all its threads are gone, as a process can outlive its first. */
bool proc_process_is_gone(u32 pid);
/* Whether a process is this user's. One that runs a set-id program counts as root's. */
bool proc_is_own(u32 pid);

/* The wall-clock time when a process started, to the nearest clock tick; 0 if it is gone. */
u64 proc_started_at(u32 pid);
/* False from its fork until then. */
bool proc_has_called_exec(u32 pid);

/* Where the kernel put a process's program and first stack. */
struct proc_program {
	u64 start_code, end_code, start_stack;
};

/* Its code is at 0 until exec() has mapped it all, and once it is gone. */
struct proc_program proc_program(u32 pid);
/* The nanoseconds that a thread has run, as of its last tick or switch; 0 if that is unknown. */
u64 proc_cpu_time(u32 pid, u32 tid);
/* A descriptor for the calling thread's times, or -1. */
int proc_open_own_times(void);
/* From that: the thread's CPU time, plus the time that it has waited for a CPU. */
u64 proc_time_awake(int times);
/* A process's working directory, for the caller to free; NULL if that cannot be told. */
char *proc_directory(u32 pid);
/* Appends a command line, which is empty during an exec or an exit. False if it is gone. */
bool proc_read_arguments(u32 pid, struct buffer *out);
/* The bytes that the kernel has for mprof's own command line. */
size_t proc_own_arguments_size(void);
/* For the caller to free; NULL if the thread is gone. */
char *proc_thread_name(u32 pid, u32 tid);

/* One line of a process's maps. */
struct proc_mapping {
	u64 start, end, offset;
	u32 major, minor;
	u64 inode;
	bool readable, writable, executable, shared;
	const char *path; /* "" for anonymous memory */
};

/* Calls visit() for each mapping, in order of address. The path lasts only for the call. */
void proc_visit_mappings(u32 pid, void (*visit)(void *context, const struct proc_mapping *mapping),
			 void *context);

struct blocked_thread {
	u64 sp, pc;
	u8 *stack;         /* the caller's room for it */
	size_t stack_size; /* of that room, and then of what was read */
};

/* False if the thread is not blocked in a program. Without the right to trace it, `pc` is 0. */
bool proc_read_blocked(u32 tid, struct blocked_thread *thread);
/* Needs that right. Returns the bytes read, which stop at the first page that cannot be. */
size_t proc_read_memory(u32 tid, u64 address, void *bytes, size_t size);
