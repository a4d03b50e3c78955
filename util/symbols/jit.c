#include "util/symbols/jit.h"

#include <unistd.h>

#include "util/base/text.h"
#include "util/binary/locate.h"
#include "util/format/feature.h"
#include "util/symbols/jit_file.h"
#include "util/symbols/name_source.h"

#define DUMP_MAGIC 0x4A695444

enum {
	DUMP_CODE_LOAD,
	DUMP_CODE_MOVE
};
enum {
	DUMP_FLAG_ARCH_TIME = 1
};

struct jit {
	int fd; /* stays open while the file may grow; else -1 */
	bool was_sought;
	struct buffer unparsed; /* the start of a line or record that is still being written */
	struct symtab symtab;
	struct binary *parent; /* see parent_of() */
	bool origin_known, from_python;

	/* For a jitdump. */
	bool header_seen;
	bool timeless; /* its clock is not the recording's, so all code counts as always there */
	VEC(struct jit_load) loads;
	struct map offset_by_index;
	u64 next_offset;
};

static void close_jit(struct binary *binary)
{
	AUTO_FREE struct jit *jit = TAKE(binary->jit);

	if (jit->parent)
		binary_free(jit->parent);
	fd_drop(&jit->fd);
	vec_free(&jit->unparsed);
	symtab_free(&jit->symtab);
	vec_free(&jit->loads);
	map_free(&jit->offset_by_index);
}

static struct jit *jit_of(struct binary *binary)
{
	if (!binary->jit) {
		binary->jit = NEW(struct jit, .fd = -1);
		binary_on_close(binary, close_jit);
	}
	return binary->jit;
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

/* A line is "START SIZE NAME", with the numbers in hex. */
static void parse_map_line(struct binary *binary, const char *line)
{
	char *size_at, *name;
	u64 start = strtoull(line, &size_at, 16), size = strtoull(size_at, &name, 16);
	size_t blanks = strspn(name, " \t"), length = strlen(name + blanks);

	while (length && (u8)name[blanks + length - 1] <= ' ')
		length--;
	if (blanks && length)
		add_symbol(binary, start, size, name + blanks, length);
}

static size_t parse_map(struct binary *binary, struct cursor in)
{
	size_t total = in.left;

	while (in.left) {
		const u8 *end = memchr(in.at, '\n', in.left);

		if (!end)
			break;

		AUTO_FREE char *line = xstrndup((const char *)in.at, end - in.at);

		parse_map_line(binary, line);
		cursor_take(&in, end + 1 - in.at);
	}
	return total - in.left;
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
		load.offset = jit->next_offset + 1; /* 0 is left to mean none */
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
	size_t used = binary_is_perf_map(binary) ? parse_map(binary, in) : parse_dump(binary, in);

	ranges_index(&jit->symtab.ranges);
	return used;
}

void jit_read(struct binary *binary)
{
	struct jit *jit = jit_of(binary);
	struct buffer *bytes = &jit->unparsed;
	bool may_grow = binary->set->live;
	size_t before = bytes->len;

	if (jit->fd < 0 && (may_grow || !jit->was_sought))
		jit->fd = jit_file_open(binary);
	jit->was_sought = true;
	if (jit->fd < 0)
		return;
	error_free(jit_file_read(binary, jit->fd, bytes));
	if (!may_grow)
		close(TAKE_FD(jit->fd));
	if (bytes->len == before)
		return;
	if (!jit_file_is_unchanged(binary, bytes)) {
		search_note(binary,
			    (struct attempt){ binary->key.path, REJECT_CHANGED_SINCE_RECORDING });
		bytes->len = 0;
	}
	/* A finished map's last line may lack its newline. */
	if (binary_is_perf_map(binary) && !may_grow)
		vec_push(bytes, '\n');

	size_t used = jit_parse(binary, cursor_over(bytes->items, bytes->len));

	bytes->len -= used;
	memmove(bytes->items, bytes->items + used, bytes->len);
	if (!may_grow)
		vec_free(bytes);
}

const struct jit_load *jit_load_at(struct binary *binary, size_t index)
{
	const struct binary_names *recorded = binary->recorded;
	struct jit *jit = jit_of(binary);

	if (recorded)
		return index < recorded->loads.len ? &recorded->loads.items[index] : NULL;
	if (index >= jit->loads.len)
		jit_read(binary);
	return index < jit->loads.len ? &jit->loads.items[index] : NULL;
}

/* The map that names code inherited by fork(): a copy, as the original may be in use elsewhere. */
static struct binary *parent_of(struct binary *binary)
{
	struct jit *jit = jit_of(binary);

	if (!jit->parent && binary->forked_from) {
		jit->parent = binary_new(binary->set, &binary->forked_from->key);
		jit->parent->known = binary->forked_from->known;
		jit->parent->forked_from = binary->forked_from->forked_from;
	}
	return jit->parent;
}

const struct symbol *jit_symbol(struct binary *binary, u64 offset)
{
	for (; binary; binary = parent_of(binary)) {
		jit_read(binary);

		const struct symbol *symbol = symtab_find(&binary->jit->symtab, offset);

		if (symbol)
			return symbol;
	}
	return NULL;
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

bool jit_is_from_python(struct binary *binary)
{
	struct jit *jit = jit_of(binary);

	/* Asked for each new address while recording, so it looks once. */
	if (!jit->origin_known) {
		const struct symbol *first = first_symbol(binary);

		jit->origin_known = true;
		jit->from_python = first && starts_with(first->name, "py::");
	}
	return jit->from_python;
}

static bool is_available(struct binary *binary)
{
	return first_symbol(binary);
}

static bool find_function(struct binary *binary, u64 offset, struct function_extent *function)
{
	const struct symbol *symbol = jit_symbol(binary, offset);

	if (symbol)
		*function = function_of_symbol(binary, symbol, 0);
	return symbol;
}

const struct name_source jit_name_source = {
	.serves = binary_is_jit,
	.is_available = is_available,
	.find_function = find_function,
};
