#include "util/workload/target.h"

#include <fcntl.h>
#include <mntent.h>
#include <unistd.h>

#include "util/base/proc.h"
#include "util/base/text.h"

u32_vec target_processes(const struct target *target)
{
	u32_vec pids = { 0 };

	vec_foreach(pid, &target->pids)
		if (*pid != (u32)getpid())
			vec_push(&pids, *pid);
	if (pids.len && !target->no_inherit)
		proc_add_descendants(&pids);
	return pids;
}

void target_threads(const struct target *target, u32_vec *tids)
{
	AUTO_VEC u32_vec pids = target_processes(target);

	vec_foreach(pid, &pids)
		proc_list_threads(*pid, tids);
	vec_foreach(tid, &target->tids)
		vec_push(tids, *tid);
}

bool target_names(const struct target *target, u32 tid)
{
	u32 pid = proc_status(tid).pid;

	return vec_contains(&target->tids, tid) || vec_contains(&target->pids, tid) ||
	       vec_contains(&target->pids, pid);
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
	if (target->no_inherit && target_is_machine(target))
		return error_usage("--no-inherit cannot be combined with -a, -C or -G");
	if (!cpus.len)
		return error_new("none of the CPUs given with -C is online");
	vec_foreach(pid, &target->pids)
		if (!target->best_effort && !proc_status(*pid).pid)
			return error_new("there is no process %u", *pid);
	vec_foreach(tid, &target->tids)
		if (!proc_status(*tid).pid)
			return error_new("there is no thread %u", *tid);
	return NULL;
}

/* The controller is in the unified hierarchy unless an old one has claimed it. May be NULL. */
static char *cgroup_mount_point(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "r");
	char *directory = NULL;

	if (!mounts)
		return NULL;
	for (struct mntent *mount; (mount = getmntent(mounts));) {
		bool has_claimed =
			!strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event");

		if (has_claimed || (!directory && !strcmp(mount->mnt_type, "cgroup2"))) {
			free(directory);
			directory = xstrdup(mount->mnt_dir);
		}
	}
	endmntent(mounts);
	return directory;
}

struct error *target_open_cgroup(const char *name, int *fd)
{
	AUTO_FREE char *root = cgroup_mount_point();

	if (!root)
		return error_new("no cgroup file system is mounted");

	AUTO_FREE char *path =
		starts_with(name, root) ? xstrdup(name) : xasprintf("%s/%s", root, name);

	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *fd < 0 ? error_errno("cannot open the cgroup %s", path) : NULL;
}
