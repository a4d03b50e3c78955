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

static bool is_in_every_log(const char *line)
{
	static const char *const kinds[] = { "v8-version,", "v8-platform,",   "new,",
					     "delete,",     "heap-capacity,", "heap-available," };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (starts_with(line, kinds[i]))
			return true;
	return *line == '\n';
}

/* Any other line comes from an option such as --prof, and makes the log the user's result. */
static bool user_asked_for(const char *path)
{
	int fd = -1;
	AUTO(error_drop) struct error *err = file_open_regular(path, &fd);
	FILE *log = err ? NULL : fdopen(fd, "r");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	bool has_other_line = false;

	if (!log)
		return true;
	while (!has_other_line && getline(&line, &capacity, log) > 0)
		has_other_line = !is_in_every_log(line);
	fclose(log);
	return has_other_line;
}

static void remove_from(const char *directory, const struct map *pids, u64 since)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC name_vec names = { 0 };

	file_list(directory, &arena, &names);
	vec_foreach(name, &names) {
		u32 pid = pid_of_log(*name);

		/* A process outside mprof's pid namespace is recorded as 0. */
		if (!pid || !map_get(pids, pid))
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
