#include "util/probe/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/events/tracefs.h"
#include "util/symbols/symbols.h"

#define LOG_COMMAND "\n  Command: "

static const char *list_name(bool user)
{
	return user ? "uprobe_events" : "kprobe_events";
}

static struct error *open_list(bool user, int flags, int *fd)
{
	const char *root;

	TRY(tracefs_root(&root));
	AUTO_FREE char *path = xasprintf("%s/%s", root, list_name(user));

	/* Never O_TRUNC, which deletes everyone's probes. */
	*fd = open(path, flags | O_APPEND | O_CLOEXEC);
	if (*fd >= 0)
		return NULL;

	struct error *err = error_errno("cannot open tracefs's %s", list_name(user));

	if (err->code != ENOENT)
		return error_hint(
			err,
			geteuid()
				? "Run mprof with sudo; -D works without."
				: "The kernel may be locked down; see /sys/kernel/security/lockdown.");
	error_free(err);
	err = error_new("this kernel has no %s: it was built without %s",
			user ? "uprobes" : "kprobes",
			user ? "CONFIG_UPROBE_EVENTS" : "CONFIG_KPROBE_EVENTS");
	err->code = ENOENT;
	return error_hint(err, "'mprof list' shows the tracepoints that it has.");
}

bool registry_has(const char *group, const char *event)
{
	const char *root;
	AUTO(error_drop) struct error *err = tracefs_root(&root);
	AUTO_FREE char *path = xasprintf("%s/events/%s/%s", root, group, event);

	return !err && !access(path, F_OK);
}

static bool write_line(int fd, const char *line)
{
	AUTO_FREE char *whole = xasprintf("%s\n", line);

	return file_write(fd, whole, strlen(whole));
}

static struct error *delete_event(int fd, const char *group, const char *event)
{
	AUTO_FREE char *line = xasprintf("-:%s/%s", group, event);

	if (write_line(fd, line))
		return NULL;

	struct error *err = error_errno("cannot delete %s:%s", group, event);

	return err->code == EBUSY ? error_hint(err, "Something is recording it; stop that first.")
				  : err;
}

/* What the kernel last logged about this line, or NULL. The log is shared, so it is not cleared. */
static char *logged_reason(const char *line)
{
	const char *root;
	AUTO(error_drop) struct error *err = tracefs_root(&root);
	AUTO_FREE char *log = err ? NULL : file_text("%s/error_log", root);
	const char *reason = NULL;

	if (!log)
		return NULL;
	/* An entry is a line with "error: REASON", and then one with the command. */
	for (const char *at = strstr(log, "error: "); at; at = strstr(at + 1, "error: ")) {
		const char *end = strchrnul(at, '\n');

		if (starts_with(end, LOG_COMMAND))
			reason = starts_with(end + strlen(LOG_COMMAND), line)
					 ? at + strlen("error: ")
					 : NULL;
	}
	return reason ? xstrndup(reason, strcspn(reason, "\n")) : NULL;
}

static struct error *explain_rejection(const struct definition *definition, bool user, int code)
{
	AUTO_FREE char *line = definition_text(definition), *reason = logged_reason(line);
	struct error *err = error_new("the kernel rejected the probe at %s: %s", definition->where,
				      reason ?: strerror(code));

	if (!user && code == EINVAL && (!reason || strstr(reason, "Failed to register")))
		error_hint(
			err,
			"%s cannot be traced: it is marked notrace or noinstr, or kprobes rely on it. Probe a function that it calls, or a caller.",
			definition->function);
	else if (!user && code == ENOENT)
		error_hint(err, "The running kernel has no such symbol.");
	else if (code == EILSEQ)
		error_hint(err, "No instruction starts at that offset.");
	return error_hint(err, "Nothing was added. The definition was: %s", line);
}

static struct error *add_one(int fd, const struct probe_plan *plan,
			     const struct definition *definition)
{
	AUTO_FREE char *line = definition_text(definition);

	if (plan_starts_event(plan, definition) &&
	    registry_has(definition->group, definition->event))
		return error_new("someone else has just added the event %s:%s", definition->group,
				 definition->event);
	log_verbose("writing %s", line);
	return write_line(fd, line) ? NULL : explain_rejection(definition, plan->user, errno);
}

struct error *registry_add(const struct probe_plan *plan)
{
	AUTO_CLOSE int fd = -1;
	struct error *err = NULL;
	sigset_t all, before;
	size_t added = 0;

	TRY(open_list(plan->user, O_WRONLY, &fd));
	flock(fd, LOCK_EX); /* against another mprof that wants the same name */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	for (; added < plan->definitions.len; added++) {
		err = add_one(fd, plan, &plan->definitions.items[added]);
		if (err)
			break;
	}
	while (err && added--) {
		const struct definition *definition = &plan->definitions.items[added];

		if (plan_starts_event(plan, definition))
			log_warning(delete_event(fd, definition->group, definition->event));
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err;
}

struct listed_probe {
	struct definition definition;
	bool user;
};

typedef VEC(struct listed_probe) probe_vec;

/* A kernel that lacks the list has no such probes. A line is "p:GROUP/EVENT LOCATION ARGUMENTS". */
static struct error *read_list(bool user, struct arena *arena, probe_vec *probes)
{
	AUTO_VEC struct buffer text = { 0 };
	AUTO_CLOSE int fd = -1;
	struct error *err = open_list(user, O_RDONLY, &fd);

	if (!err)
		err = file_read_fd(fd, list_name(user), UINT32_MAX, &text);
	if (err && err->code != ENOENT)
		return err;
	error_free(err);
	for (char *rest = arena_strndup(arena, buffer_text(&text), text.len); rest;) {
		char *line = strsep(&rest, "\n");
		struct definition found = { .returns = *strsep(&line, ":") == 'r' };

		found.group = strsep(&line, "/");
		found.event = strsep(&line, " ");
		found.location = strsep(&line, " ");
		found.arguments = line ?: "";
		if (found.location)
			vec_push(probes, (struct listed_probe){ found, user });
	}
	return NULL;
}

static struct error *read_probes(struct arena *arena, probe_vec *probes)
{
	TRY(read_list(false, arena, probes));
	return read_list(true, arena, probes);
}

static bool matches(const char *pattern, const struct definition *probe, bool any_group)
{
	size_t length = strcspn(pattern, ":/");
	AUTO_FREE char *group = xstrndup(pattern, length);

	if (pattern[length])
		return !fnmatch(group, probe->group, 0) &&
		       !fnmatch(pattern + length + 1, probe->event, 0);
	return (any_group || !strcmp(probe->group, "probe") ||
		starts_with(probe->group, "probe_")) &&
	       !fnmatch(pattern, probe->event, 0);
}

static bool matches_any(const name_vec *patterns, const struct definition *probe, bool any_group)
{
	vec_foreach(pattern, patterns)
		if (matches(*pattern, probe, any_group))
			return true;
	return false;
}

static struct error *check_pattern(const char *pattern, const probe_vec *probes)
{
	vec_foreach(probe, probes)
		if (matches(pattern, &probe->definition, false))
			return NULL;
	return error_hint(
		error_new("no probe matches '%s'", pattern),
		"'mprof probe -l' lists them. Outside the groups probe and probe_*, give GROUP:EVENT.");
}

struct error *registry_delete(const name_vec *patterns)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC probe_vec probes = { 0 };
	AUTO(map_free) struct map done = { 0 };
	struct error *failure = NULL;

	TRY(read_probes(&arena, &probes));
	vec_foreach(pattern, patterns)
		TRY(check_pattern(*pattern, &probes));
	vec_foreach(probe, &probes) {
		const struct definition *found = &probe->definition;
		const char *name = arena_intern(
			&arena, arena_printf(&arena, "%s:%s", found->group, found->event));
		AUTO_CLOSE int fd = -1;

		/* An event is listed once for each of its sites. */
		if (!matches_any(patterns, found, false) || map_get(&done, (uintptr_t)name))
			continue;
		map_entry(&done, (uintptr_t)name)->value = true;

		struct error *err = open_list(probe->user, O_WRONLY, &fd);

		if (!err)
			err = delete_event(fd, found->group, found->event);
		if (!err)
			log_note("Deleted %s", name);
		failure = error_first(failure, err);
	}
	return failure;
}

/* "PATH:0xOFFSET" as a function in that file, if the file still says. */
static const char *describe_user_location(struct binaries *set, const char *location)
{
	const char *colon = strrchr(location, ':');

	if (!colon)
		return location;

	const char *path = arena_strndup(&set->arena, location, colon - location);
	u64 offset = strtoull(colon + 1, NULL, 0);
	struct binary_key key = { BINARY_FILE, HOST_PID, path, .named_file = path };
	struct function_extent function = symbols_find(binaries_intern(set, &key), offset);

	return function.named ? arena_printf(&set->arena, "%s+%llu in %s", function.name,
					     offset - function.start, path)
			      : location;
}

struct error *registry_list(const name_vec *patterns, const struct search_options *search,
			    FILE *out)
{
	AUTO(binaries_drop) struct binaries *set = binaries_new(search, NULL);
	AUTO_VEC probe_vec probes = { 0 };

	set->options.offline = true;
	TRY(read_probes(&set->arena, &probes));
	vec_foreach(probe, &probes) {
		const struct definition *found = &probe->definition;

		if (patterns->len && !matches_any(patterns, found, true))
			continue;

		const char *line =
			arena_printf(&set->arena, "%-32s %s %s%s%s",
				     arena_printf(&set->arena, "%s:%s", found->group, found->event),
				     found->returns ? "on return from" : "on",
				     probe->user ? describe_user_location(set, found->location)
						 : found->location,
				     *found->arguments ? " with " : "", found->arguments);

		fprintf(out, "%s\n", text_intern_safe(&set->arena, line));
	}
	return NULL;
}
