#include "util/symbols/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/binary/cache.h"
#include "util/binary/locate.h"
#include "util/format/feature.h"

#define DUMP_MAGIC 0x4A695444
#define MAX_FILE_SIZE (4ULL << 30)

enum {
	DUMP_CODE_LOAD,
	DUMP_CODE_MOVE
};
enum {
	DUMP_FLAG_ARCH_TIME = 1
};

struct jit {
	/* From jit_hold(). */
	int directory; /* shared through the set; or -1 */
	const char *file_name;
	u32 owner;
	u64 process_start;

	int fd; /* stays open while the file may grow */
	bool opened, header_seen, timeless, origin_known, from_python;
	struct binary *parent;
	struct buffer unparsed;
	struct symtab symtab;
	VEC(struct jit_load) loads;
	struct map offset_by_index;
	u64 next_offset;
};

static struct jit *jit_of(struct binary *binary)
{
	if (!binary->jit)
		binary->jit = NEW(struct jit, .directory = -1, .fd = -1);
	return binary->jit;
}

void jit_free(struct jit *jit)
{
	if (!jit)
		return;
	if (jit->parent)
		binary_free(jit->parent);
	fd_drop(&jit->fd);
	vec_free(&jit->unparsed);
	symtab_free(&jit->symtab);
	vec_free(&jit->loads);
	map_free(&jit->offset_by_index);
	free(jit);
}

s32 jit_path_pid(const char *path)
{
	const char *dash = strrchr(path, '-');

	return dash ? (s32)strtol(dash + 1, NULL, 10) : 0;
}

/* Later symbols win where they overlap earlier ones, so they are not sorted. */
static void add_symbol(struct binary *binary, u64 start, u64 size, const char *name, size_t length)
{
	struct symtab *symtab = &binary->jit->symtab;

	size = MIN(size, UINT32_MAX);
	ranges_add(&symtab->ranges, start, start + size, symtab->symbols.len);
	vec_push(&symtab->symbols,
		 (struct symbol){ start, arena_strndup(&binary->arena, name, length), size,
				  RANK_GLOBAL, true });
}

static size_t parse_map(struct binary *binary, struct cursor in)
{
	const char *text = (const char *)in.at, *line = text;

	for (const char *end; in.left && (end = memchr(line, '\n', in.left - (line - text)));
	     line = end + 1) {
		AUTO_FREE char *copy = xstrndup(line, end - line);
		char *size_at, *name;
		u64 start = strtoull(copy, &size_at, 16), size = strtoull(size_at, &name, 16);
		size_t blanks = strspn(name, " \t"), length = strlen(name + blanks);

		while (length && (u8)name[blanks + length - 1] <= ' ')
			length--;
		if (blanks && length)
			add_symbol(binary, start, size, name + blanks, length);
	}
	return line - text;
}

static void parse_dump_record(struct binary *binary, u32 type, u64 time, struct cursor in)
{
	struct jit *jit = binary->jit;
	struct jit_load load = { .time = jit->timeless ? 0 : time };

	cursor_take(&in, type == DUMP_CODE_MOVE ? 24 : 16); /* pid, tid, vma, and any old address */
	load.address = cursor_u64(&in);
	load.size = (u32)cursor_u64(&in);

	u64 index = cursor_u64(&in);
	const char *name = type == DUMP_CODE_LOAD ? cursor_string(&in) : "";

	if (in.overrun || !load.size)
		return;
	if (type == DUMP_CODE_LOAD) {
		load.offset = jit->next_offset + 1;
		jit->next_offset += load.size;
		map_entry(&jit->offset_by_index, index)->value = load.offset;
		add_symbol(binary, load.offset, load.size, name, strlen(name));
	} else {
		load.offset = map_get(&jit->offset_by_index, index);
	}
	if (load.offset)
		vec_push(&jit->loads, load);
}

static bool clock_is_monotonic(const struct header *header)
{
	const struct perf_event_attr *attr =
		header && header->events.len ? &header->events.items[0]->attr : NULL;

	return attr && attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
}

static size_t parse_dump(struct binary *binary, struct cursor in)
{
	enum {
		RECORD_HEADER_SIZE = 16
	};
	struct jit *jit = jit_of(binary);
	size_t total = in.left;

	if (!jit->header_seen) {
		struct {
			u32 magic, version, size, machine, padding, pid;
			u64 time, flags;
		} head;

		cursor_copy(&in, &head, sizeof(head));
		cursor_take(&in, head.size - sizeof(head));
		if (in.overrun || head.magic != DUMP_MAGIC)
			return 0;
		jit->header_seen = true;
		jit->timeless = head.flags & DUMP_FLAG_ARCH_TIME ||
				!clock_is_monotonic(binary->set->header);
	}
	for (;;) {
		size_t used = total - in.left;
		u32 type = cursor_u32(&in);
		u64 size = (u64)cursor_u32(&in) - RECORD_HEADER_SIZE, time = cursor_u64(&in);
		const void *body = cursor_take(&in, size);

		if (in.overrun)
			return used;
		if (type == DUMP_CODE_LOAD || type == DUMP_CODE_MOVE)
			parse_dump_record(binary, type, time, cursor_over(body, size));
	}
}

size_t jit_parse(struct binary *binary, struct cursor in)
{
	struct jit *jit = jit_of(binary);
	size_t used = (binary->key.kind == BINARY_JIT_MAP ? parse_map : parse_dump)(binary, in);

	ranges_index(&jit->symtab.ranges);
	return used;
}

/* The last number on a line of /proc/PID/status. */
static u64 status_field(const char *status, const char *key, u64 fallback)
{
	const char *line = strstr(status, key);

	if (!line)
		return fallback;
	const char *tab = memrchr(line, '\t', strchrnul(line + 1, '\n') - line);

	return tab ? strtoull(tab + 1, NULL, 10) : fallback;
}

/* As wall-clock time. A map older than that was left by an earlier process with the same pid. */
static u64 process_start(s32 pid)
{
	enum {
		FIELDS_AFTER_NAME = 20
	};
	AUTO_FREE char *stat = file_text("/proc/%d/stat", pid);
	const char *field = stat ? strrchr(stat, ')') : NULL;

	for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return 0;
	return clock_booted_at() +
	       strtoull(field, NULL, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)) - NSEC_PER_SEC;
}

/* One descriptor for each directory, however many processes write there. */
static int share_directory(struct binaries *set, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -1;

	struct map_entry *entry =
		map_entry(&set->jit_directories, hash_u64(status.st_dev) ^ status.st_ino);

	if (!entry->pointer) {
		entry->pointer = arena_alloc(&set->arena, sizeof(int));
		*(int *)entry->pointer = TAKE_FD(fd);
	}
	return *(int *)entry->pointer;
}

void jit_hold(struct binary *binary, s32 pid)
{
	if (binary->jit)
		return;

	struct jit *jit = jit_of(binary);
	const char *path = binary->key.path, *base = path_base(path);
	AUTO_FREE char *status = file_text("/proc/%d/status", pid);
	AUTO_FREE char *directory =
		xasprintf("/proc/%d/root%.*s", pid, (int)MAX(base - path - 1, 1), path);

	if (!status)
		return;
	jit->directory = share_directory(binary->set, directory);
	jit->owner = status_field(status, "\nUid:", 0);
	jit->process_start = process_start(pid);
	jit->file_name = binary->key.kind == BINARY_JIT_DUMP
				 ? base
				 : arena_printf(&binary->arena, "perf-%llu.map",
						status_field(status, "\nNStgid:", pid));
}

/* As much as a report can know of when the process started: it was no earlier than this. */
static u64 earliest_start(const struct binary *binary)
{
	const struct header *header = binary->set->header;
	u64 began = header ? feature_wall_time(header, 0) : 0, mapped_at = binary->key.mapped_at;

	if (!mapped_at || (began && mapped_at > began))
		return began;

	/* It may have run for long before the recording, and may be running still. */
	u64 started = process_start(jit_path_pid(binary->key.path)), booted = clock_booted_at();

	return started && started <= mapped_at ? started : booted <= mapped_at ? booted : 0;
}

/* Anyone can write to /tmp, so the file must be shown to be the process's own. */
static const char *check_original(const struct binary *binary, const struct stat *status)
{
	const struct jit *jit = binary->jit;
	const struct header *header = binary->set->header;
	bool held = jit->directory >= 0;
	u64 earliest = held ? jit->process_start : earliest_start(binary);

	if (!S_ISREG(status->st_mode) || status->st_nlink > 1)
		return "it is not a regular file of its own";
	if (held ? status->st_uid != jit->owner
		 : status->st_uid != (header ? header->owner : 0) && status->st_uid != geteuid())
		return "it belongs to another user";
	if (!held && !binaries_from_this_host(binary->set))
		return "the recording is from another machine";
	if ((u64)status->st_mtime < earliest / NSEC_PER_SEC)
		return "it was left by an earlier process";
	return NULL;
}

static int open_original(struct binary *binary)
{
	const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	const struct jit *jit = jit_of(binary);
	int directory = jit->directory >= 0 ? jit->directory : AT_FDCWD;
	const char *name = jit->directory >= 0 ? jit->file_name : binary->key.path, *verdict;
	AUTO_CLOSE int fd = -1;
	struct stat status;

	/* Look before opening, which a device could act on; look again at what was opened. */
	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) ||
	    (S_ISREG(status.st_mode) &&
	     ((fd = openat(directory, name, flags)) < 0 || fstat(fd, &status))))
		verdict = strerror(errno);
	else
		verdict = check_original(binary, &status);
	if (!verdict || !search_of(binary)->attempts.len)
		search_note(binary, binary->key.path, verdict);
	return verdict ? -1 : TAKE_FD(fd);
}

static struct build_id content_id(const struct buffer *contents)
{
	u64 first = hash_bytes(contents->items, contents->len, 1);
	u64 words[] = { first, hash_bytes(contents->items, contents->len, first),
			hash_u64(contents->len) };

	return build_id_from(words, sizeof(words));
}

struct error *jit_keep(struct binary *binary)
{
	AUTO_VEC struct buffer contents = { 0 };
	AUTO_CLOSE int fd = binary->set->options.keep_in_cache ? open_original(binary) : -1;

	if (fd < 0)
		return NULL;
	TRY(file_read_fd(fd, binary->key.path, MAX_FILE_SIZE, &contents));

	struct cache_entry entry = { content_id(&contents), binary->key.path };

	TRY(cache_store(binary->set->options.cache, &entry, CACHE_JIT, contents.items,
			contents.len));
	binary->key.id = entry.id;
	return NULL;
}

static int open_file(struct binary *binary)
{
	int fd = -1;

	if (!binary->key.id.size)
		return open_original(binary);

	AUTO_FREE char *cached = cache_path(binary->set->options.cache, &binary->key.id, CACHE_JIT);
	AUTO(error_drop) struct error *err = file_open_regular(cached, &fd);

	search_note(binary, cached, err ? strerror(err->code) : NULL);
	return err ? open_original(binary) : fd;
}

void jit_read(struct binary *binary)
{
	struct jit *jit = jit_of(binary);
	struct buffer *bytes = &jit->unparsed;
	bool live = binary->set->live, is_map = binary->key.kind == BINARY_JIT_MAP;
	size_t before = bytes->len;

	if (jit->fd < 0 && (live || !EXCHANGE(jit->opened, true)))
		jit->fd = open_file(binary);
	if (jit->fd < 0)
		return;
	error_free(file_read_fd(jit->fd, binary->key.path, MAX_FILE_SIZE, bytes));
	if (!live)
		close(TAKE_FD(jit->fd));
	if (bytes->len == before)
		return;

	struct build_id id = binary->key.id.size ? content_id(bytes) : binary->key.id;

	if (id.size && !build_id_equal(&id, &binary->key.id)) {
		search_note(binary, binary->key.path, "it has changed since the recording");
		bytes->len = 0;
	}
	if (is_map && !live)
		vec_push(bytes, '\n');

	size_t used = jit_parse(binary, cursor_over(bytes->items, bytes->len));

	memmove(bytes->items, bytes->items + used, bytes->len -= used);
	if (!live)
		vec_free(bytes);
}

const struct jit_load *jit_load_at(struct binary *binary, size_t index)
{
	struct jit *jit = jit_of(binary);

	if (index >= jit->loads.len)
		jit_read(binary);
	return index < jit->loads.len ? &jit->loads.items[index] : NULL;
}

/* A copy of its own, because the parent's binary may be in use on another thread. */
static struct binary *parent_of(struct binary *binary)
{
	struct jit *jit = jit_of(binary);

	if (!jit->parent && binary->forked_from) {
		jit->parent = binary_new(binary->set, &binary->forked_from->key);
		jit->parent->forked_from = binary->forked_from->forked_from;
	}
	return jit->parent;
}

const struct symbol *jit_symbol(struct binary *binary, u64 offset)
{
	const struct symbol *symbol = NULL;

	for (; binary && !symbol; binary = symbol ? NULL : parent_of(binary)) {
		jit_read(binary);
		symbol = symtab_find(&binary->jit->symtab, offset);
	}
	return symbol;
}

static const struct symbol *first_symbol(struct binary *binary)
{
	for (; binary; binary = parent_of(binary)) {
		if (!jit_of(binary)->symtab.symbols.len)
			jit_read(binary);
		if (binary->jit->symtab.symbols.len)
			return binary->jit->symtab.symbols.items;
	}
	return NULL;
}

bool jit_has_symbols(struct binary *binary)
{
	return first_symbol(binary);
}

bool jit_is_from_python(struct binary *binary)
{
	struct jit *jit = jit_of(binary);

	/* Asked for each new address while recording, so it looks once. */
	if (!EXCHANGE(jit->origin_known, true)) {
		const struct symbol *first = first_symbol(binary);

		jit->from_python = first && starts_with(first->name, "py::");
	}
	return jit->from_python;
}
