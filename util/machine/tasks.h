/* Processes and threads as they are at the current point of a recording. */
#pragma once

#include "util/machine/space.h"

/* Samples can trail a thread's EXIT record, so this many dead ones are remembered. */
enum {
	REMEMBERED_EXITS = 1024
};

struct process {
	s32 pid;
	u32 threads;
	u64 version; /* unique to this process with these mappings */
	struct space *space;
	/* What it runs: its name as of the last exec(), else its first file's. NULL if unknown. */
	const char *command;

	bool forked;         /* during the recording */
	bool in_exec;        /* its registers may still be the previous program's */
	bool awaits_program; /* it has called exec(), and is known to have mapped nothing since */
	bool has_program;

	const struct runtime *runtime; /* the last that it mapped, or NULL */
	struct binary *jit_map;        /* after a fork, the parent's until the child is sampled */
	bool inherited_jit_map;
	struct binary *jit_dump;
	size_t jit_loads_placed;
	struct space *jit_space; /* apart, so that mprotect() on the code does not erase it */
};

struct thread {
	s32 tid;
	const char *comm; /* safe to print, and interned */
	struct process *process;
	bool named, exited;
	bool forked; /* during the recording */

	u64 cpu_time, timed_since; /* as READ records gave it, and when the last or the FORK was */
	u64 sampled;               /* by the first event, since then */
};

struct tasks {
	struct map threads, processes; /* by tid and pid */
	s32 exited[REMEMBERED_EXITS];
	size_t exit_count;
	u64 last_version;
	bool lost_mappings; /* so a process may have mapped things unseen */
	/* What the processes run that were not forked during the recording. */
	struct {
		const char *name;
		s32 pid;
		bool has_others;
	} program;
	struct arena names;
	struct map first_names; /* by the names made up for threads that were sampled before that */
};

/* The process of a thread that is known to be alive. Makes it up if no record has announced it. */
NEVER_NULL struct process *tasks_process(struct tasks *tasks, s32 pid, s32 tid);
/* Likewise makes up the thread, or its name. */
NEVER_NULL struct thread *tasks_thread(struct tasks *tasks, s32 pid, s32 tid);
/* A record that a tool made up for an existing thread passes on no mappings. */
void tasks_fork(struct tasks *tasks, const struct task_record *fork, bool from_kernel);
void tasks_rename(struct tasks *tasks, const struct comm_record *comm);
/* For a made-up name such as ":123", the first real one that its thread had; else `comm`. */
const char *tasks_first_name(const struct tasks *tasks, const char *comm);
void tasks_exit(struct tasks *tasks, s32 tid);
void tasks_map(struct tasks *tasks, struct process *process, struct mapping mapping);
void tasks_forget_mappings(struct tasks *tasks);
/* Places the code that the process's JIT source says was there by `time`. */
void tasks_place_jit_code(struct tasks *tasks, struct process *process, u64 time);
void tasks_free(struct tasks *tasks);

/* The base name of the program that was recorded; NULL if there were several, or none. */
static inline const char *tasks_program(const struct tasks *tasks)
{
	return tasks->program.has_others ? NULL : tasks->program.name;
}

/* The file whose loads place its JIT code, or NULL. A jitdump's times are the more exact. */
static inline struct binary *process_jit_source(const struct process *process)
{
	return process->jit_dump ?: process->jit_map;
}

static inline const struct mapping *process_find(struct process *process, u64 address)
{
	const struct mapping *mapping = space_find(process->space, address);

	if (UNLIKELY(process->jit_space) && (!mapping || binary_is_jit(mapping->binary)))
		return space_find(process->jit_space, address) ?: mapping;
	return mapping;
}
