#include "util/record/node_logs.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/symbols/jit_file.h"

/* 0 if the name is not a log's. */
static u32 pid_of_log(const char *name)
{
	u32 pid;
	int length = 0;

	if (sscanf(name, "isolate-0x%*x-%u-v8.log%n", &pid, &length) != 1 || !length)
		return 0;
	return name[length] ? 0 : pid;
}

static bool was_made_since(const char *path, u64 since)
{
	struct statx status;

	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_BTIME | STATX_MTIME,
		  &status) ||
	    !S_ISREG(status.stx_mode))
		return false;

	struct statx_timestamp made =
		status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_mtime;

	return made.tv_sec * NSEC_PER_SEC + made.tv_nsec >= since;
}

/* With options such as --prof, the log is the user's result. Its first lines show that. */
static bool user_asked_for(const char *path)
{
	AUTO_CLOSE int fd = -1;
	AUTO(error_drop) struct error *err = file_open_regular(path, &fd);
	char start[16384] = "";

	if (err || read(fd, start, sizeof(start) - 1) < 0)
		return true;
	return strstr(start, "\nshared-library,") || strstr(start, "\ncode-creation,");
}

static void remove_from(const char *directory, const struct map *pids, u64 since)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec names = { 0 };

	file_list(directory, &arena, &names);
	vec_foreach(name, &names) {
		if (!map_get(pids, pid_of_log(*name)))
			continue;

		const char *path = arena_printf(&arena, "%s/%s", directory, *name);

		if (was_made_since(path, since) && !user_asked_for(path))
			unlink(path);
	}
}

void node_logs_remove(const struct binaries *recorded, u64 since)
{
	AUTO(map_free) struct map pids = { 0 }, seen = { 0 };
	AUTO_VEC name_vec directories = { 0 };

	vec_foreach(binary, &recorded->all) {
		if (!binary_is_perf_map(*binary))
			continue;

		/* A process that ended before mprof could look was most likely in mprof's own. */
		const char *directory = jit_file_working_directory(*binary) ?: ".";

		set_add(&pids, jit_path_pid((*binary)->key.path));
		if (set_add(&seen, hash_text(directory, 0)))
			vec_push(&directories, directory);
	}
	/* And a script may have left that one at once. */
	vec_push(&directories, ".");
	vec_foreach(directory, &directories)
		remove_from(*directory, &pids, since);
}
