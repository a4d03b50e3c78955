#include "util/machine/tasks.h"

#include "util/base/text.h"
#include "util/symbols/jit.h"

static void clear_mappings(struct tasks *tasks, struct process *process)
{
	space_release(TAKE(process->space));
	space_release(TAKE(process->jit_space));
	process->runtime = NULL;
	process->jit_map = process->jit_dump = NULL;
	process->inherited_jit_map = process->awaits_program = process->has_program = false;
	process->jit_loads_placed = 0;
	process->version = ++tasks->last_version;
}

static void leave_process(struct tasks *tasks, struct process *process)
{
	if (--process->threads)
		return;
	if (map_get_pointer(&tasks->processes, (u32)process->pid) == process)
		map_remove(&tasks->processes, (u32)process->pid);
	clear_mappings(tasks, process);
	free(process);
}

static struct process *join_process(struct tasks *tasks, s32 pid)
{
	struct map_entry *entry = map_entry(&tasks->processes, (u32)pid);

	if (!entry->pointer)
		entry->pointer = NEW(struct process, .pid = pid, .version = ++tasks->last_version);

	struct process *process = entry->pointer;

	process->threads++;
	return process;
}

static void forget_thread(struct tasks *tasks, s32 tid)
{
	AUTO_FREE struct thread *thread = map_get_pointer(&tasks->threads, (u32)tid);

	if (!thread)
		return;
	map_remove(&tasks->threads, (u32)tid);
	leave_process(tasks, thread->process);
}

static struct thread *find_thread(struct tasks *tasks, s32 pid, s32 tid)
{
	struct thread *thread = map_get_pointer(&tasks->threads, (u32)tid);

	/* A dying thread can report its pid as -1. */
	if (thread && (thread->process->pid == pid || pid == -1))
		return thread;
	forget_thread(tasks, tid);
	thread = NEW(struct thread, .tid = tid, .process = join_process(tasks, pid));
	map_entry(&tasks->threads, (u32)tid)->pointer = thread;
	return thread;
}

struct process *tasks_process(struct tasks *tasks, s32 pid, s32 tid)
{
	struct thread *thread = find_thread(tasks, pid, tid);

	/* The kernel reports an exit when a set-id program starts, though the thread lives on. */
	thread->exited = false;
	return thread->process;
}

struct thread *tasks_thread(struct tasks *tasks, s32 pid, s32 tid)
{
	struct thread *thread = find_thread(tasks, pid, tid);

	if (!thread->comm) {
		AUTO_FREE char *made_up = xasprintf(":%d", tid);

		thread->comm = arena_intern(&tasks->names, tid ? made_up : "swapper");
	}
	return thread;
}

void tasks_fork(struct tasks *tasks, const struct task_record *fork, bool from_kernel)
{
	if (fork->tid == fork->parent_tid)
		return;

	const struct thread *parent = find_thread(tasks, fork->parent_pid, fork->parent_tid);
	bool new_process = fork->pid == fork->tid && fork->pid != fork->parent_pid;

	/* The ids may have been used before. */
	forget_thread(tasks, fork->tid);
	if (new_process)
		map_remove(&tasks->processes, (u32)fork->pid);

	struct thread *child = find_thread(tasks, fork->pid, fork->tid);

	if (parent->named) {
		child->comm = parent->comm;
		child->named = true;
	}
	child->forked = from_kernel && fork->time;
	child->timed_since = fork->time;
	if (new_process && from_kernel) {
		child->process->forked = child->forked;
		child->process->command = parent->process->command;
		child->process->space = space_share(parent->process->space);
		/* What a map placed is inherited in another way: see machines_adopt_jit_code(). */
		if (parent->process->jit_dump || !parent->process->jit_loads_placed)
			child->process->jit_space = space_share(parent->process->jit_space);
		child->process->runtime = parent->process->runtime;
		child->process->jit_map = parent->process->jit_map;
		child->process->inherited_jit_map = parent->process->jit_map;
	}
}

void tasks_rename(struct tasks *tasks, const struct comm_record *comm)
{
	struct thread *thread = find_thread(tasks, comm->pid, comm->tid);
	const char *name = text_intern_safe(&tasks->names, comm->name);

	if (thread->comm && !thread->named)
		map_entry(&tasks->first_names, (uintptr_t)thread->comm)->pointer = (void *)name;
	thread->comm = name;
	thread->named = true;
	/* A thread that calls exec() takes over the id of its leader, which has just exited. */
	thread->exited = false;
	if (comm->exec) {
		clear_mappings(tasks, thread->process);
		thread->process->command = name;
		thread->process->in_exec = true;
		thread->process->awaits_program = !tasks->lost_mappings;
	}
}

const char *tasks_first_name(const struct tasks *tasks, const char *comm)
{
	return map_get_pointer(&tasks->first_names, (uintptr_t)comm) ?: comm;
}

void tasks_exit(struct tasks *tasks, s32 tid)
{
	s32 *slot = &tasks->exited[tasks->exit_count++ % REMEMBERED_EXITS];
	const struct thread *oldest = map_get_pointer(&tasks->threads, (u32)*slot);

	if (oldest && oldest->exited)
		forget_thread(tasks, *slot);
	*slot = tid;

	struct thread *thread = map_get_pointer(&tasks->threads, (u32)tid);

	if (thread)
		thread->exited = true;
}

/* A runtime's file may be reported before its JIT code, or after. */
static void note_runtime(struct process *process, const struct binary *binary)
{
	if (binary_is_file(binary) && binary->runtime)
		process->runtime = binary->runtime;
	if (process->runtime && process->jit_map && !process->inherited_jit_map)
		process->jit_map->runtime = process->runtime;
}

/* The first file that a process maps is its program. One that a wrapper runs takes its place. */
static void note_program(struct tasks *tasks, struct process *process, const struct binary *binary)
{
	if (process->forked || !binary_is_file(binary) || EXCHANGE(process->has_program, true))
		return;
	if (!tasks->program.name || tasks->program.pid == process->pid) {
		tasks->program.name = binary->name;
		tasks->program.pid = process->pid;
	} else if (strcmp(tasks->program.name, binary->name)) {
		tasks->program.has_others = true;
	}
}

void tasks_map(struct tasks *tasks, struct process *process, struct mapping mapping)
{
	process->awaits_program = false;
	if (mapping.binary && binary_is_perf_map(mapping.binary) && !process->jit_map)
		process->jit_map = mapping.binary;
	if (mapping.binary && !process->command && binary_is_file(mapping.binary))
		process->command = mapping.binary->name;
	if (mapping.binary) {
		note_program(tasks, process, mapping.binary);
		note_runtime(process, mapping.binary);
	}
	/* A runtime maps its jitdump only to announce it: no code runs there. */
	if (mapping.binary && binary_is_jitdump(mapping.binary)) {
		if (process->jit_dump != mapping.binary)
			process->jit_loads_placed = 0;
		process->jit_dump = mapping.binary;
	} else if (space_map(&process->space, mapping)) {
		process->version = ++tasks->last_version;
	}
}

void tasks_forget_mappings(struct tasks *tasks)
{
	tasks->lost_mappings = true;
	map_foreach(entry, &tasks->processes)
		clear_mappings(tasks, entry->pointer);
}

void tasks_place_jit_code(struct tasks *tasks, struct process *process, u64 time)
{
	struct binary *binary = process_jit_source(process);

	for (;;) {
		const struct jit_load *load = jit_load_at(binary, process->jit_loads_placed, time);

		if (!load)
			return;
		space_map(&process->jit_space,
			  (struct mapping){ load->address, load->address + load->size, load->offset,
					    binary });
		process->jit_loads_placed++;
		process->version = ++tasks->last_version;
	}
}

void tasks_free(struct tasks *tasks)
{
	map_foreach(entry, &tasks->threads) {
		AUTO_FREE struct thread *thread = entry->pointer;

		leave_process(tasks, thread->process);
	}
	map_free(&tasks->threads);
	map_free(&tasks->processes);
	map_free(&tasks->first_names);
	arena_free(&tasks->names);
}
