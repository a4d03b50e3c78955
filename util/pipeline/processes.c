#include "util/pipeline/processes.h"

#include "util/base/text.h"

static u32 add_program(struct processes *processes, u64 exec_time)
{
	vec_extend_to(&processes->programs, 1);
	vec_push(&processes->programs, (struct program){ exec_time });
	return processes->programs.len - 1;
}

static struct lifetime *add_process(struct processes *processes, struct lifetime process)
{
	vec_extend_to(&processes->all, 1);
	process.earlier = EXCHANGE(map_entry(&processes->by_pid, (u32)process.pid)->value,
				   processes->all.len);
	vec_push(&processes->all, process);
	return &vec_last(&processes->all);
}

/* NULL if no record has told of it. */
static struct lifetime *latest_with(const struct processes *processes, s32 pid)
{
	u32 index = map_get(&processes->by_pid, (u32)pid);

	return index ? &processes->all.items[index] : NULL;
}

static void note_fork(struct processes *processes, const struct task_record *fork, u64 time)
{
	const struct lifetime *parent = latest_with(processes, fork->parent_pid);

	if (fork->pid == fork->tid && fork->pid != fork->parent_pid)
		add_process(processes,
			    (struct lifetime){ fork->pid,
					       parent ? parent - processes->all.items : 0,
					       .comm = parent ? parent->comm : "", .born = time });
}

static void note_comm(struct processes *processes, const struct comm_record *comm, u64 time)
{
	struct lifetime *process = latest_with(processes, comm->pid);

	if (!process)
		process = add_process(processes,
				      (struct lifetime){ comm->pid, .comm = "", .born = time,
							 .program = add_program(processes, 0) });
	if (comm->pid == comm->tid)
		process->comm = text_intern_safe(&processes->strings, comm->name);
	if (comm->exec) {
		process->program = time < processes->lost_until ? 0 : add_program(processes, time);
		/* A thread that calls exec() takes the place of the first, which has just exited.
		 */
		process->exited = 0;
	}
}

/* Other threads may outlive the first. */
static void note_exit(struct processes *processes, const struct task_record *exit, u64 time)
{
	struct lifetime *process = latest_with(processes, exit->pid);

	if (process && (exit->pid == exit->tid || process->exited))
		process->exited = time;
}

bool processes_believe(const struct processes *processes, const struct arguments_record *arguments)
{
	const struct lifetime *process = latest_with(processes, arguments->pid);

	return process && !process->exited && process->program &&
	       processes->programs.items[process->program].exec_time == arguments->exec_time;
}

static void note_arguments(struct processes *processes, const struct arguments_record *arguments)
{
	AUTO_VEC struct buffer text = { 0 };

	if (!processes_believe(processes, arguments))
		return;
	for (size_t i = 0; i < arguments->size; i++)
		vec_push(&text, arguments->bytes[i] ? arguments->bytes[i] : ' ');
	while (text.len && vec_last(&text) == ' ')
		text.len--;
	if (text.len)
		processes->programs.items[processes_program(processes, arguments->pid)].cmdline =
			text_intern_safe(&processes->strings, buffer_text(&text));
}

/* Any living process may have called exec() unseen. */
static void note_loss(struct processes *processes, u64 until)
{
	processes->lost_until = MAX(processes->lost_until, until);
	vec_foreach(process, &processes->all)
		if (!process->exited)
			process->program = 0;
}

void processes_note(struct processes *processes, const struct item *item)
{
	const struct record *record = &item->record;
	struct arguments_record arguments;
	struct mmap_record mmap;
	struct comm_record comm;
	struct task_record task;

	if (record->type == PERF_RECORD_FORK && task_record_parse(record, &task))
		note_fork(processes, &task, item->sample.time);
	else if (record->type == PERF_RECORD_EXIT && task_record_parse(record, &task))
		note_exit(processes, &task, item->sample.time);
	else if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm))
		note_comm(processes, &comm, item->sample.time);
	else if (arguments_record_parse(record, &arguments))
		note_arguments(processes, &arguments);
	else if (record->type == PERF_RECORD_MMAP2 && mmap_record_parse(record, &mmap) &&
		 mmap.pid == -1 && !strcmp(mmap.path, LOST_MAPPINGS))
		note_loss(processes, mmap.offset);
}

void processes_free(struct processes *processes)
{
	vec_free(&processes->all);
	vec_free(&processes->programs);
	map_free(&processes->by_pid);
	arena_free(&processes->strings);
}

static const char *copy_string(struct processes *processes, const char *text)
{
	return text ? arena_intern(&processes->strings, text) : NULL;
}

void processes_compact(struct processes *processes, u32 *marks)
{
	struct processes kept = { .lost_until = processes->lost_until };

	vec_foreach(process, &processes->all)
		if (!process->exited)
			marks[process->program] = true;
	marks[0] = 0;
	for (size_t i = 1; i < processes->programs.len; i++) {
		const struct program *program = &processes->programs.items[i];

		if (!marks[i])
			continue;
		marks[i] = add_program(&kept, program->exec_time);
		vec_last(&kept.programs).cmdline = copy_string(&kept, program->cmdline);
		vec_last(&kept.programs).brief = copy_string(&kept, program->brief);
	}
	vec_foreach(process, &processes->all)
		if (!process->exited && process == latest_with(processes, process->pid))
			add_process(&kept, (struct lifetime){
						   process->pid, .program = marks[process->program],
						   .comm = copy_string(&kept, process->comm),
						   .born = process->born });
	processes_free(processes);
	*processes = kept;
}

u32 processes_program(const struct processes *processes, s32 pid)
{
	const struct lifetime *process = latest_with(processes, pid);

	return process ? process->program : 0;
}

u32 processes_find(const struct processes *processes, s32 pid, u64 time)
{
	const struct lifetime *all = processes->all.items;
	u32 index = map_get(&processes->by_pid, (u32)pid);

	while (index && all[index].earlier && all[index].born > time)
		index = all[index].earlier;
	return index;
}
