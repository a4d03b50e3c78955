#include "util/base/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/map.h"
#include "util/base/text.h"

const char *sysfs_root(void)
{
	return getenv("SYSFS_PATH") ?: "/sys";
}

u32_vec online_cpus(void)
{
	AUTO_FREE char *list = file_text("%s/devices/system/cpu/online", sysfs_root());
	u32_vec cpus = { 0 };

	if (list && text_to_numbers(list, &cpus))
		return cpus;
	cpus.len = 0;
	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		vec_push(&cpus, cpu);
	return cpus;
}

/* The last value on the line of a status file that starts with `key`; "" if there is none. */
static const char *last_value(const char *status, const char *key)
{
	const char *line = strstr(status, key);

	if (!line)
		return "";

	const char *end = strchrnul(line + 1, '\n');
	const char *tab = memrchr(line, '\t', end - line);

	return tab ? tab + 1 : "";
}

struct proc_status proc_status(u32 tid)
{
	AUTO_FREE char *text = file_text("/proc/%u/status", tid);

	if (!text)
		return (struct proc_status){ 0 };

	struct proc_status status = {
		.state = *last_value(text, "\nState:"),
		.pid = strtoul(last_value(text, "\nTgid:"), NULL, 10),
		.parent_pid = strtoul(last_value(text, "\nPPid:"), NULL, 10),
		.inner_pid = strtoul(last_value(text, "\nNStgid:"), NULL, 10),
		.thread_count = strtoul(last_value(text, "\nThreads:"), NULL, 10),
		.file_uid = strtoul(last_value(text, "\nUid:"), NULL, 10),
		.ignored_signals = strtoull(last_value(text, "\nSigIgn:"), NULL, 16),
		.caught_signals = strtoull(last_value(text, "\nSigCgt:"), NULL, 16),
	};

	/* A kernel without pid namespaces has no such line. */
	if (!status.inner_pid)
		status.inner_pid = status.pid;
	return status;
}

static void list_numbers(const char *path, u32_vec *numbers)
{
	DIR *directory = opendir(path);
	u64 number;

	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));)
		if (text_to_u64(entry->d_name, &number))
			vec_push(numbers, number);
	closedir(directory);
}

void proc_list_processes(u32_vec *pids)
{
	list_numbers("/proc", pids);
}

void proc_list_threads(u32 pid, u32_vec *tids)
{
	AUTO_FREE char *directory = xasprintf("/proc/%u/task", pid);

	list_numbers(directory, tids);
}

void proc_add_descendants(u32_vec *pids)
{
	struct child {
		u64 parent;
		u32 pid;
	};
	AUTO_VEC VEC(struct child) children = { 0 };
	AUTO_VEC u32_vec all = { 0 };
	AUTO(map_free) struct map listed = { 0 };

	set_add(&listed, getpid());
	vec_foreach(pid, pids)
		set_add(&listed, *pid);
	proc_list_processes(&all);
	vec_foreach(pid, &all)
		if (!map_get(&listed, *pid))
			vec_push(&children, (struct child){ proc_status(*pid).parent_pid, *pid });
	vec_sort_by_key(&children, parent);
	for (size_t next = 0; next < pids->len; next++) {
		u32 parent = pids->items[next];
		size_t at = vec_count_upto(&children, parent, parent);

		while (at-- > 0 && children.items[at].parent == parent)
			if (set_add(&listed, children.items[at].pid))
				vec_push(pids, children.items[at].pid);
	}
}

bool proc_thread_is_gone(u32 tid)
{
	struct proc_status status = proc_status(tid);

	return !status.state || status.state == 'Z';
}

bool proc_process_is_gone(u32 pid)
{
	struct proc_status status = proc_status(pid);

	return !status.state || (status.state == 'Z' && status.thread_count == 1);
}

bool proc_is_own(u32 pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u", pid);
	struct stat status;

	return !stat(path, &status) && status.st_uid == geteuid();
}

enum {
	STAT_FLAGS = 9,
	STAT_START_TIME = 22,
	STAT_START_CODE = 26,
	STAT_END_CODE = 27,
	STAT_START_STACK = 28,
	PF_FORKNOEXEC = 0x40 /* one of those flags */
};

/* A field of a process's stat, by its number in proc(5), from 4 on. False if it is gone. */
static bool read_stat_field(u32 pid, int number, u64 *value)
{
	AUTO_FREE char *text = file_text("/proc/%u/stat", pid);
	const char *field = text ? strrchr(text, ')') : NULL;

	for (int i = 2; field && i < number; i++)
		field = strchr(field + 1, ' ');
	*value = field ? strtoull(field, NULL, 10) : 0;
	return field;
}

u64 proc_started_at(u32 pid)
{
	u64 ticks;

	if (!read_stat_field(pid, STAT_START_TIME, &ticks))
		return 0;
	return clock_booted_at() + ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

struct proc_program proc_program(u32 pid)
{
	struct proc_program program;

	read_stat_field(pid, STAT_START_CODE, &program.start_code);
	read_stat_field(pid, STAT_END_CODE, &program.end_code);
	read_stat_field(pid, STAT_START_STACK, &program.start_stack);
	return program;
}

bool proc_has_called_exec(u32 pid)
{
	u64 flags;

	return read_stat_field(pid, STAT_FLAGS, &flags) && !(flags & PF_FORKNOEXEC);
}

u64 proc_cpu_time(u32 pid, u32 tid)
{
	AUTO_FREE char *text = file_text("/proc/%u/task/%u/schedstat", pid, tid);

	return text ? strtoull(text, NULL, 10) : 0;
}

int proc_open_own_times(void)
{
	return open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
}

u64 proc_time_awake(int times)
{
	char text[80] = "";
	u64 running, waiting;

	if (pread(times, text, sizeof(text) - 1, 0) < 0)
		return 0;
	return sscanf(text, "%llu %llu", &running, &waiting) == 2 ? running + waiting : 0;
}

char *proc_directory(u32 pid)
{
	AUTO_FREE char *link = xasprintf("/proc/%u/cwd", pid);

	return realpath(link, NULL);
}

bool proc_read_arguments(u32 pid, struct buffer *out)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/cmdline", pid);
	AUTO(error_drop) struct error *err = file_read(path, out);

	return !err;
}

size_t proc_own_arguments_size(void)
{
	AUTO_VEC struct buffer arguments = { 0 };

	error_free(file_read("/proc/self/cmdline", &arguments));
	return arguments.len;
}

char *proc_thread_name(u32 pid, u32 tid)
{
	return file_text("/proc/%u/task/%u/comm", pid, tid);
}

/* A first thread that has exited shows no mappings, so the others are asked in turn. */
static char *read_maps(u32 pid)
{
	AUTO_VEC u32_vec tids = { 0 };

	proc_list_threads(pid, &tids);
	vec_foreach(tid, &tids) {
		AUTO_FREE char *maps = file_text("/proc/%u/task/%u/maps", pid, *tid);

		if (maps && *maps)
			return TAKE(maps);
	}
	return NULL;
}

static bool parse_mapping(const char *line, struct proc_mapping *mapping)
{
	char access[5] = "";
	int path_at = 0;

	if (sscanf(line, "%llx-%llx %4s %llx %x:%x %llu %n", &mapping->start, &mapping->end, access,
		   &mapping->offset, &mapping->major, &mapping->minor, &mapping->inode,
		   &path_at) < 7)
		return false;
	mapping->readable = access[0] == 'r';
	mapping->writable = access[1] == 'w';
	mapping->executable = access[2] == 'x';
	mapping->shared = access[3] == 's';
	mapping->path = line + path_at;
	return true;
}

void proc_visit_mappings(u32 pid, void (*visit)(void *context, const struct proc_mapping *mapping),
			 void *context)
{
	AUTO_FREE char *maps = read_maps(pid);
	struct proc_mapping mapping;

	for (char *rest = maps; rest;)
		if (parse_mapping(strsep(&rest, "\n"), &mapping))
			visit(context, &mapping);
}

/* The file ends in these two registers, or else is the one word "running". */
/* Unlike /proc, the system call stops at the guard page after a thread's stack. */
static size_t read_stack(u32 tid, u64 sp, void *bytes, size_t size)
{
	struct iovec to = { bytes, size }, from = { (void *)(uintptr_t)sp, size };
	ssize_t got = process_vm_readv((pid_t)tid, &to, 1, &from, 1, 0);

	return got >= 0 ? (size_t)got : proc_read_memory(tid, sp, bytes, size);
}

bool proc_read_blocked(u32 tid, struct blocked_thread *thread)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/syscall", tid);
	AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
	size_t room = EXCHANGE(thread->stack_size, 0);
	char text[256] = "";

	thread->sp = thread->pc = 0;
	if (file < 0 || read(file, text, sizeof(text) - 1) < 0) {
		bool was_refused = errno == EPERM || errno == EACCES;
		char state = was_refused ? proc_status(tid).state : 0;

		return state && strchr("SDTt", state);
	}

	/* The line ends in the two registers, unless it is just "running". */
	char *last = strrchr(text, ' ');
	char *before = last ? memrchr(text, ' ', last - text) : NULL;

	if (!before)
		return false;
	thread->sp = strtoull(before, NULL, 16);
	thread->pc = strtoull(last, NULL, 16);
	if (thread->pc)
		thread->stack_size = read_stack(tid, thread->sp, thread->stack, room);
	return thread->pc;
}

size_t proc_read_memory(u32 tid, u64 address, void *bytes, size_t size)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/mem", tid);
	AUTO_CLOSE int memory = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = memory < 0 ? 0 : pread(memory, bytes, size, (off_t)address);

	return MAX(got, 0);
}
