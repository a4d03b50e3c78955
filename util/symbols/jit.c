#include "util/symbols/jit.h"

#include <unistd.h>

#include "util/base/text.h"
#include "util/binary/locate.h"
#include "util/format/feature.h"
#include "util/symbols/jit_file.h"
#include "util/symbols/name_source.h"
#include "util/symbols/perf_map.h"

#define DUMP_MAGIC 0x4A695444

enum {
	DUMP_CODE_LOAD,
	DUMP_CODE_MOVE
};
enum {
	DUMP_FLAG_ARCH_TIME = 1
};

struct jit {
	int fd;                 /* stays open while the file may grow; else -1 */
	bool is_finished;       /* the file cannot grow, and has been read or found missing */
	struct arena names;     /* as the file has them */
	struct buffer unparsed; /* the start of a line or record that is still being written */
	struct binary *parent;  /* see parent_of() */
	bool origin_known, from_python;
	jit_load_vec loads;
	u64 loads_read_at;

	/* For a perf map. */
	struct perf_map map;
	map_batch_vec batches;
	struct symbol found;

	/* For a jitdump. */
	VEC(struct symbol) symbols;
	bool header_seen;
	bool timeless; /* its clock is not the recording's, so all code counts as always there */
	bool growth_known, has_grown; /* since the recording */
	struct map offset_by_index;
	u64 next_offset;
};

static void close_jit(struct binary *binary)
{
	AUTO_FREE struct jit *jit = TAKE(binary->jit);

	if (jit->parent)
		binary_free(jit->parent);
	fd_drop(&jit->fd);
	arena_free(&jit->names);
	vec_free(&jit->unparsed);
	vec_free(&jit->symbols);
	vec_free(&jit->loads);
	perf_map_free(&jit->map);
	vec_free(&jit->batches);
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

/* Each has higher offsets than the one before. */
static void add_symbol(struct binary *binary, const struct jit_load *load, const char *name)
{
	vec_push(&binary->jit->symbols,
		 (struct symbol){ .start = load->offset,
				  .name = arena_strndup(&binary->jit->names, name, strlen(name)),
				  .size = load->size,
				  .sized = true });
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
		add_symbol(binary, &load, name);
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

	if (binary_is_perf_map(binary))
		return perf_map_parse(&jit->map, in, &jit->names);
	return parse_dump(binary, in);
}

void jit_read(struct binary *binary)
{
	struct jit *jit = jit_of(binary);
	struct buffer *bytes = &jit->unparsed;
	bool may_grow = jit_file_may_grow(binary);
	size_t before = bytes->len;

	if (!jit->is_finished)
		jit_file_read(binary, &jit->fd, jit->map.bytes_parsed, bytes);
	jit->is_finished = !may_grow;
	if (bytes->len == before)
		return;
	if (!may_grow && !jit_file_match(binary, bytes)) {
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

/* A runtime may still have had the end of its jitdump in a buffer when recording ended. */
static bool dump_has_grown(struct binary *binary)
{
	if (!binary_is_jitdump(binary))
		return false;

	struct jit *jit = jit_of(binary);

	if (!jit->growth_known) {
		AUTO_CLOSE int fd = jit_file_open_grown(binary);

		jit->growth_known = true;
		jit->has_grown = fd >= 0;
	}
	return jit->has_grown;
}

/* Brings the loads up to the present. */
static void read_loads(struct binary *binary)
{
	struct jit *jit = jit_of(binary);

	jit->loads_read_at = clock_now(CLOCK_MONOTONIC);

	/* The batches come first, so that all their lines are read. */
	u64 ran_until = jit_file_batches(binary, &jit->batches);

	jit_read(binary);
	perf_map_place(&jit->map, &jit->batches, ran_until, &jit->loads);
}

static const struct jit_load *load_at(struct binary *binary, size_t index, u64 time)
{
	const struct binary_names *recorded = binary->recorded;

	if (recorded && !dump_has_grown(binary))
		return index < recorded->loads.len ? &recorded->loads.items[index] : NULL;
	/* A finished map has no times. It may also be on loan to the preloader. */
	if (binary_is_perf_map(binary) && !binary->set->live)
		return NULL;

	struct jit *jit = jit_of(binary);
	bool may_have_more =
		!jit->loads_read_at || (jit_file_may_grow(binary) && time > jit->loads_read_at);

	if (index >= jit->loads.len && may_have_more)
		read_loads(binary);
	return index < jit->loads.len ? &jit->loads.items[index] : NULL;
}

const struct jit_load *jit_load_at(struct binary *binary, size_t index, u64 time)
{
	const struct jit_load *load = load_at(binary, index, time);

	return load && load->time <= time ? load : NULL;
}

size_t jit_forget_replaced(struct binary *binary, size_t loads_used)
{
	struct jit *jit = binary->jit;

	return jit ? perf_map_forget(&jit->map, &jit->loads, loads_used, &jit->names) : 0;
}

bool jit_needs_loads(struct binary *binary, u64 address)
{
	if (binary_is_jitdump(binary) || binary->recorded)
		return true;
	jit_read(binary);
	return perf_map_is_reused(&binary->jit->map, address);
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

static const struct symbol *own_symbol(struct binary *binary, u64 offset)
{
	struct jit *jit = binary->jit;

	if (binary_is_perf_map(binary))
		return perf_map_find(&jit->map, offset, &jit->names, &jit->found) ? &jit->found
										  : NULL;

	size_t count = vec_count_upto(&jit->symbols, start, offset);
	const struct symbol *symbol = count ? &jit->symbols.items[count - 1] : NULL;

	return symbol && offset - symbol->start < symbol->size ? symbol : NULL;
}

const struct symbol *jit_symbol(struct binary *binary, u64 offset)
{
	for (; binary; binary = parent_of(binary)) {
		jit_read(binary);

		const struct symbol *symbol = own_symbol(binary, offset);

		if (symbol)
			return symbol;
	}
	return NULL;
}

static const char *first_name(struct binary *binary)
{
	for (; binary; binary = parent_of(binary)) {
		const struct jit *jit = jit_of(binary);

		if (!jit->map.lines.len && !jit->symbols.len)
			jit_read(binary);
		if (jit->map.lines.len)
			return jit->map.lines.items[0].name;
		if (jit->symbols.len)
			return jit->symbols.items[0].name;
	}
	return NULL;
}

bool jit_is_from_python(struct binary *binary)
{
	struct jit *jit = jit_of(binary);

	/* Asked for each new address while recording, so it looks once. */
	if (!jit->origin_known) {
		const char *first = first_name(binary);

		jit->origin_known = true;
		jit->from_python = first && starts_with(first, "py::");
	}
	return jit->from_python;
}

static bool is_available(struct binary *binary)
{
	return first_name(binary);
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
