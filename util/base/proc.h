/* What /proc says about processes and threads. Any of them may be gone by the time it is used. */
#pragma once

#include "util/base/vec.h"

/* These append to a list, in the kernel's order. For threads that is oldest first. */
void proc_list_processes(u32_vec *pids);
void proc_list_threads(u32 pid, u32_vec *tids);
/* Appends the descendants of the processes in the list, parents first. Leaves out mprof's own. */
void proc_add_descendants(u32_vec *pids);

/* A thread's process; 0 if it is gone. */
u32 proc_process_of(u32 tid);
bool proc_thread_is_gone(u32 tid);
/* Whether all its threads are, as a process can outlive its first. */
bool proc_process_is_gone(u32 pid);
/* The nanoseconds that a thread has run, as of its last tick or switch; 0 if that is unknown. */
u64 proc_cpu_time(u32 pid, u32 tid);
bool proc_is_stopped(u32 pid);
bool proc_ignores_signal(u32 pid, int number);
