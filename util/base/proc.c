#include "util/base/proc.h"

#include <dirent.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/map.h"
#include "util/base/text.h"

struct status {
	char state; /* 0 if there is no such thread */
	u32 process, parent, threads;
	u64 ignored_signals;
};

static const char *value_of(const char *text, const char *key)
{
	const char *line = text ? strstr(text, key) : NULL;

	return line ? line + strlen(key) : "";
}

static struct status read_status(u32 tid)
{
	AUTO_FREE char *text = file_text("/proc/%u/status", tid);

	return (struct status){
		.state = *value_of(text, "\nState:\t"),
		.process = strtoul(value_of(text, "\nTgid:"), NULL, 10),
		.parent = strtoul(value_of(text, "\nPPid:"), NULL, 10),
		.threads = strtoul(value_of(text, "\nThreads:"), NULL, 10),
		.ignored_signals = strtoull(value_of(text, "\nSigIgn:"), NULL, 16),
	};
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

	map_entry(&listed, getpid())->value = true;
	vec_foreach(pid, pids)
		map_entry(&listed, *pid)->value = true;
	proc_list_processes(&all);
	vec_foreach(pid, &all)
		if (!map_get(&listed, *pid))
			vec_push(&children, (struct child){ read_status(*pid).parent, *pid });
	vec_sort_by_key(&children, parent);
	for (size_t next = 0; next < pids->len; next++) {
		u32 parent = pids->items[next];
		size_t at = vec_count_upto(&children, parent, parent);

		while (at-- > 0 && children.items[at].parent == parent)
			if (!EXCHANGE(map_entry(&listed, children.items[at].pid)->value, true))
				vec_push(pids, children.items[at].pid);
	}
}

u32 proc_process_of(u32 tid)
{
	return read_status(tid).process;
}

bool proc_thread_is_gone(u32 tid)
{
	struct status status = read_status(tid);

	return !status.state || status.state == 'Z';
}

bool proc_process_is_gone(u32 pid)
{
	struct status status = read_status(pid);

	return !status.state || (status.state == 'Z' && status.threads == 1);
}

u64 proc_cpu_time(u32 pid, u32 tid)
{
	AUTO_FREE char *text = file_text("/proc/%u/task/%u/schedstat", pid, tid);

	return text ? strtoull(text, NULL, 10) : 0;
}

bool proc_is_stopped(u32 pid)
{
	return read_status(pid).state == 'T';
}

bool proc_ignores_signal(u32 pid, int number)
{
	return read_status(pid).ignored_signals & BIT(number - 1);
}
