#include "util/events/tracefs.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/format/tracepoint.h"

#define USUAL_ROOT "/sys/kernel/tracing"

static int mount_privately(void)
{
	AUTO_CLOSE int context = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

struct error *tracefs_root(const char **path)
{
	static char root[64];

	*path = root;
	if (*root)
		return NULL;
	if (!access(USUAL_ROOT "/events", R_OK | X_OK)) {
		snprintf(root, sizeof(root), USUAL_ROOT);
		return NULL;
	}
	int mount = mount_privately();

	if (mount < 0 && errno == ENODEV)
		return error_new("this kernel has no tracepoints: it was built without tracefs");
	if (mount < 0)
		return error_hint(
			error_new("no permission to read the tracepoints in " USUAL_ROOT),
			"Run mprof with sudo. In a container, tracefs must be mounted there.");
	snprintf(root, sizeof(root), "/proc/self/fd/%d", mount);
	return NULL;
}

struct error *tracefs_match(const char *system, const char *event, struct arena *arena,
			    name_vec *names)
{
	AUTO_VEC name_vec systems = { 0 }, events = { 0 };
	const char *root;

	TRY(tracefs_root(&root));
	file_list(arena_printf(arena, "%s/events", root), arena, &systems);
	vec_foreach(group, &systems) {
		events.len = 0;
		if (!fnmatch(system, *group, 0))
			file_list(arena_printf(arena, "%s/events/%s", root, *group), arena,
				  &events);
		vec_foreach(name, &events)
			if (!fnmatch(event, *name, 0) &&
			    !access(arena_printf(arena, "%s/events/%s/%s/id", root, *group, *name),
				    F_OK))
				vec_push(names, arena_printf(arena, "%s:%s", *group, *name));
	}
	return NULL;
}

/* Appends one of the files of the tracepoint "system:event". */
static struct error *read_event_file(const char *name, const char *file, struct buffer *out)
{
	const char *root, *colon = strchrnul(name, ':');

	TRY(tracefs_root(&root));
	AUTO_FREE char *path = xasprintf("%s/events/%.*s/%s/%s", root, (int)(colon - name), name,
					 colon + !!*colon, file);

	return file_read(path, out);
}

struct error *tracefs_id(const char *name, u64 *id)
{
	AUTO_VEC struct buffer text = { 0 };

	TRY(read_event_file(name, "id", &text));
	return text_to_u64(buffer_text(&text), id) ? NULL
						   : error_new("the tracepoint %s has no id", name);
}

u16 tracefs_field_offset(const char *name, const char *field)
{
	AUTO_VEC struct buffer format = { 0 };
	AUTO_FREE char *lead = xasprintf(" %s;\toffset:", field);

	error_free(read_event_file(name, "format", &format));

	const char *found = strstr(buffer_text(&format), lead);

	return found ? strtoul(found + strlen(lead), NULL, 10) : 0;
}

static void add_string(struct buffer *out, const char *text)
{
	buffer_add(out, text, strlen(text) + 1);
}

static void add_sized(struct buffer *out, const struct buffer *contents)
{
	buffer_add_u64(out, contents->len);
	buffer_add(out, contents->items, contents->len);
}

static struct error *add_preamble(struct buffer *out)
{
	static const char *const headers[] = { "header_page", "header_event" };
	const char *root;

	TRY(tracefs_root(&root));
	buffer_add_text(out, TRACING_MAGIC);
	add_string(out, "0.6");
	vec_push(out, 0); /* little-endian */
	vec_push(out, sizeof(long));
	buffer_add_u32(out, getpagesize());
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		AUTO_FREE char *path = xasprintf("%s/events/%s", root, headers[i]);
		AUTO_VEC struct buffer text = { 0 };

		TRY(file_read(path, &text));
		add_string(out, headers[i]);
		add_sized(out, &text);
	}
	buffer_add_u32(out, 0); /* ftrace's own events */
	return NULL;
}

/* The event may have been given modifiers or another name, so go by its id. */
static struct error *add_format(const struct event *event, const struct map *name_by_id,
				struct buffer *out)
{
	const char *name = map_get_pointer(name_by_id, event->attr.config);
	AUTO_VEC struct buffer format = { 0 };

	if (!name)
		return error_new("no tracepoint has the id %llu", event->attr.config);
	TRY(read_event_file(name, "format", &format));
	buffer_add(out, name, strcspn(name, ":"));
	vec_push(out, 0);
	buffer_add_u32(out, 1);
	add_sized(out, &format);
	return NULL;
}

/* Adds the tracepoints that match to the map, until it has the id wanted. */
static struct error *learn_ids(const char *system, const char *event, u64 wanted,
			       struct arena *arena, struct map *name_by_id)
{
	AUTO_VEC name_vec names = { 0 };
	u64 id = 0;

	if (!map_get(name_by_id, wanted))
		TRY(tracefs_match(system, event, arena, &names));
	vec_foreach(name, &names) {
		TRY(tracefs_id(*name, &id));
		map_entry(name_by_id, id)->pointer = (void *)*name;
	}
	return NULL;
}

struct error *tracefs_describe(struct header *header)
{
	struct buffer *out = &header->features[FEATURE_TRACING_DATA];
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(map_free) struct map name_by_id = { 0 };
	AUTO_VEC struct buffer systems = { 0 };
	u32 count = 0;

	vec_foreach(each, &header->events) {
		struct event *event = *each;
		char *rest = arena_printf(&arena, "%s", event_name(event)),
		     *system = strsep(&rest, ":");

		if (event->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		TRY(learn_ids(system, strsep(&rest, ":/") ?: "", event->attr.config, &arena,
			      &name_by_id));
		TRY(learn_ids("*", "*", event->attr.config, &arena, &name_by_id));
		TRY(add_format(event, &name_by_id, &systems));
		count++;
	}
	if (!count)
		return NULL;
	TRY(add_preamble(out));
	buffer_add_u32(out, count);
	buffer_add(out, systems.items, systems.len);
	buffer_add_u32(out, 0); /* kallsyms */
	buffer_add_u32(out, 0); /* printk formats */
	buffer_add_u64(out, 0); /* saved command names */
	return NULL;
}
