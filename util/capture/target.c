#include "util/capture/target.h"

#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/capture/pmu.h"

/* In the kernel's order, which for threads is oldest first. */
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

static u32 status_number(u32 tid, const char *key)
{
	AUTO_FREE char *status = file_text("/proc/%u/status", tid);
	const char *line = status ? strstr(status, key) : NULL;

	return line ? strtoul(line + strlen(key), NULL, 10) : 0;
}

u32 proc_process_of(u32 tid)
{
	return status_number(tid, "\nTgid:");
}

void proc_list_family(u32 ancestor, u32_vec *pids)
{
	AUTO_VEC u32_vec all = { 0 }, parents = { 0 };
	size_t next = pids->len;

	proc_list_processes(&all);
	vec_foreach(pid, &all)
		vec_push(&parents, status_number(*pid, "\nPPid:"));
	vec_push(pids, ancestor);
	for (; next < pids->len; next++) {
		vec_foreach(parent, &parents) {
			if (*parent && *parent == pids->items[next]) {
				vec_push(pids, all.items[parent - parents.items]);
				*parent = 0;
			}
		}
	}
}

void target_threads(const struct target *target, u32_vec *tids)
{
	vec_foreach(pid, &target->pids)
		proc_list_threads(*pid, tids);
	vec_foreach(tid, &target->tids)
		vec_push(tids, *tid);
}

u32_vec target_cpus(const struct target *target)
{
	u32_vec cpus = online_cpus();
	size_t kept = 0;

	vec_foreach(cpu, &cpus)
		if (!target->cpus.len || vec_contains(&target->cpus, *cpu))
			cpus.items[kept++] = *cpu;
	cpus.len = kept;
	return cpus;
}

struct error *target_check(const struct target *target)
{
	AUTO_VEC u32_vec cpus = target_cpus(target);

	if (!target->command && !target_has_tasks(target) && !target_is_machine(target))
		return error_hint(
			error_usage("there is nothing to watch"),
			"Give a command to run, a process with -p PID, or the whole machine with -a.");
	if (target_has_tasks(target) && (target->all_cpus || target->cgroups.len))
		return error_usage("-p and -t cannot be combined with -a or -G");
	if (!cpus.len)
		return error_new("none of the CPUs given with -C is online");
	vec_foreach(pid, &target->pids)
		if (!target->best_effort && !proc_process_of(*pid))
			return error_new("there is no process %u", *pid);
	vec_foreach(tid, &target->tids)
		if (!proc_process_of(*tid))
			return error_new("there is no thread %u", *tid);
	return NULL;
}

struct error *target_open_cgroup(const char *name, int *fd)
{
	FILE *mounts = setmntent("/proc/self/mounts", "r");
	AUTO_FREE char *path = NULL;

	/* The controller is in the unified hierarchy unless an old one has claimed it. */
	for (struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if ((!strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event")) ||
		    (!path && !strcmp(mount->mnt_type, "cgroup2")))
			free(EXCHANGE(path, starts_with(name, mount->mnt_dir)
						    ? xstrdup(name)
						    : xasprintf("%s/%s", mount->mnt_dir, name)));
	if (mounts)
		endmntent(mounts);
	if (!path)
		return error_new("no cgroup file system is mounted");
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *fd < 0 ? error_errno("cannot open the cgroup %s", path) : NULL;
}

void target_free(struct target *target)
{
	vec_free(&target->pids);
	vec_free(&target->tids);
	vec_free(&target->cpus);
	vec_free(&target->cgroups);
	arena_free(&target->strings);
}
