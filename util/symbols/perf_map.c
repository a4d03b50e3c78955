#include "util/symbols/perf_map.h"

#include <assert.h>

#include "util/base/buffer.h"

/* No process has an address this high. */
#define FIRST_TIMED_OFFSET BIT(62)
/* A batch that is this close to the end of a process may have been flushed by its exit. */
#define EXIT_TIME (10 * NSEC_PER_MSEC)

enum {
	STDIO_BUFFER_SIZE = 4096,
	NAMES_LISTED = 3,
	LOADS_OF_A_LINE = 2,
	FEW_LINES = 4096
};

/* Items count down, because the index passes over a range that a higher item covers. */
static void add_line(struct perf_map *map, struct map_line line)
{
	ranges_add(&map->ranges, line.address, line.address + line.size,
		   UINT32_MAX - map->lines.len);
	vec_push(&map->lines, line);
}

/* A line is "START SIZE NAME", with the numbers in hex. */
static void parse_line(struct perf_map *map, const char *text, struct arena *names)
{
	char *size_at, *name;
	u64 address = strtoull(text, &size_at, 16), size = strtoull(size_at, &name, 16);
	size_t blanks = strspn(name, " \t"), length = strlen(name + blanks);

	while (length && (u8)name[blanks + length - 1] <= ' ')
		length--;
	if (!blanks || !length || !size || address >= FIRST_TIMED_OFFSET)
		return;
	add_line(map, (struct map_line){ arena_strndup(names, name + blanks, length), address,
					 map->bytes_parsed, .size = MIN(size, UINT32_MAX) });
}

size_t perf_map_parse(struct perf_map *map, struct cursor in, struct arena *names)
{
	AUTO_VEC struct buffer text = { 0 };
	size_t total = in.left;

	while (in.left) {
		const u8 *end = memchr(in.at, '\n', in.left);

		if (!end)
			break;

		size_t length = end + 1 - in.at;

		text.len = 0;
		buffer_add(&text, cursor_take(&in, length), length);
		map->bytes_parsed += length;
		parse_line(map, buffer_text(&text), names);
	}
	ranges_index(&map->ranges);
	return total - in.left;
}

/* Whether the file's first `size` bytes are whole lines. */
static bool is_line_end(const struct perf_map *map, u64 size)
{
	size_t count = vec_count_upto(&map->lines, file_end, size);

	return size == (count ? map->lines.items[count - 1].file_end : 0);
}

/*
 * The earliest that the code of a batch can have run. If the batch looks as if it had waited in a
 * buffer, that is as soon as the one before it was written.
 */
static u64 earliest_use(const struct perf_map *map, const map_batch_vec *batches, size_t index,
			u64 ran_until)
{
	const struct map_batch *batch = &batches->items[index];

	if (!index)
		return 0;

	const struct map_batch *previous = batch - 1;
	bool was_buffered = !is_line_end(map, previous->end) || !is_line_end(map, batch->end) ||
			    (batch->end - previous->end) % STDIO_BUFFER_SIZE == 0 ||
			    batch->by + EXIT_TIME > ran_until;

	return was_buffered ? previous->by : batch->after;
}

void perf_map_place(struct perf_map *map, const map_batch_vec *batches, u64 ran_until,
		    jit_load_vec *loads)
{
	for (; map->batches_placed < batches->len; map->batches_placed++) {
		const struct map_batch *batch = &batches->items[map->batches_placed];
		size_t first = map->lines_placed;
		size_t end = MAX(first, vec_count_upto(&map->lines, file_end, batch->end));
		u64 earliest = earliest_use(map, batches, map->batches_placed, ran_until);

		for (size_t i = first; i < end; i++) {
			struct map_line *line = &map->lines.items[i];

			line->batch = map->batches_placed;
			line->offset = FIRST_TIMED_OFFSET + map->offsets_used;
			map->offsets_used += 2ULL * line->size;
			vec_push(loads, (struct jit_load){ earliest, line->address, line->size,
							   line->offset });
		}
		for (size_t i = first; i < end; i++) {
			const struct map_line *line = &map->lines.items[i];

			vec_push(loads, (struct jit_load){ batch->by, line->address, line->size,
							   line->offset + line->size });
		}
		map->lines_placed = end;
	}
}

typedef VEC(const struct map_line *) map_line_vec;

static int compare_latest_first(const void *left, const void *right)
{
	const struct map_line *const *a = left, *const *b = right;

	return COMPARE((*b)->file_end, (*a)->file_end);
}

/* The lines that have an address, latest first. */
static map_line_vec lines_at(const struct perf_map *map, u64 address)
{
	map_line_vec found = { 0 };

	for (size_t next = vec_count_upto(&map->ranges, start, address); next;) {
		const struct range *range = &map->ranges.items[next - 1];

		assert(map->lines.items);
		if (address < range->end)
			vec_push(&found, &map->lines.items[UINT32_MAX - range->item]);
		next = range->outer;
	}
	vec_sort(&found, compare_latest_first);
	return found;
}

/* Keeps the lines that may have held while a batch was written: its own, and the last before. */
static void keep_lines_around(const struct perf_map *map, u32 batch, map_line_vec *found)
{
	size_t kept = 0;

	vec_foreach(line, found) {
		bool is_placed = *line < map->lines.items + map->lines_placed;

		if (!is_placed || (*line)->batch > batch)
			continue;
		found->items[kept++] = *line;
		if ((*line)->batch < batch)
			break;
	}
	found->len = kept;
}

static bool names_differ(const map_line_vec *found)
{
	vec_foreach(line, found)
		if (strcmp((*line)->name, found->items[0]->name))
			return true;
	return false;
}

static const char *ambiguous_name(const map_line_vec *found, struct arena *names)
{
	AUTO(map_free) struct map distinct = { 0 };
	AUTO_VEC struct buffer text = { 0 };

	vec_foreach(line, found) {
		const char *name = (*line)->name;

		if (set_add(&distinct, hash_text(name, 0)) && distinct.len <= NAMES_LISTED)
			buffer_printf(&text, "%s%s", text.len ? " | " : "[ambiguous: ", name);
	}
	if (distinct.len > NAMES_LISTED)
		buffer_printf(&text, " | %zu more", distinct.len - NAMES_LISTED);
	buffer_add_text(&text, "]");
	return arena_intern(names, buffer_text(&text));
}

static struct symbol symbol_of(const char *name, u64 start, u32 size)
{
	return (struct symbol){ .start = start, .name = name, .size = size, .sized = true };
}

/* The line that was placed at a timed offset, or NULL. */
static const struct map_line *line_with(const struct perf_map *map, u64 offset)
{
	const struct {
		const struct map_line *items;
		size_t len;
	} placed = { map->lines.items, map->lines_placed };
	size_t count = vec_count_upto(&placed, offset, offset);
	const struct map_line *line = count ? &placed.items[count - 1] : NULL;

	return line && offset - line->offset < 2ULL * line->size ? line : NULL;
}

bool perf_map_find(const struct perf_map *map, u64 offset, struct arena *names,
		   struct symbol *symbol)
{
	const struct map_line *placed = line_with(map, offset);

	if (placed && offset >= placed->offset + placed->size) {
		*symbol = symbol_of(placed->name, placed->offset + placed->size, placed->size);
		return true;
	}

	u64 address = placed ? offset - placed->offset + placed->address : offset;
	AUTO_VEC map_line_vec found = lines_at(map, address);

	if (placed)
		keep_lines_around(map, placed->batch, &found);
	if (!found.len)
		return false;

	const struct map_line *latest = found.items[0];

	if (names_differ(&found))
		*symbol = symbol_of(ambiguous_name(&found, names), offset, 1);
	else
		*symbol =
			symbol_of(latest->name, offset - (address - latest->address), latest->size);
	return true;
}

bool perf_map_is_reused(const struct perf_map *map, u64 address)
{
	AUTO_VEC map_line_vec found = lines_at(map, address);

	return names_differ(&found);
}

/*
 * Marks those of the first lines that are the latest for some address. Where one is, that begins
 * at its own start or at the end of another.
 */
static void mark_visible(const struct perf_map *map, size_t count, bool *is_visible)
{
	AUTO_VEC range_vec ranges = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct map_line *line = &map->lines.items[i];

		ranges_add(&ranges, line->address, line->address + line->size, i);
	}
	ranges_index(&ranges);
	vec_foreach(range, &ranges) {
		const struct range *after = ranges_find(&ranges, range->end);

		is_visible[ranges_find(&ranges, range->start)->item] = true;
		if (after)
			is_visible[after->item] = true;
	}
}

size_t perf_map_forget(struct perf_map *map, jit_load_vec *loads, size_t loads_used,
		       struct arena *names)
{
	size_t old = MIN(loads_used / LOADS_OF_A_LINE, map->lines_placed);

	if (old < 2 * map->lines_kept + FEW_LINES)
		return 0;
	/* While a batch is being written, the lines that it replaces may still hold. */
	while (old && old < map->lines_placed &&
	       map->lines.items[old - 1].batch == map->lines.items[old].batch)
		old--;

	AUTO_FREE bool *is_visible = xcalloc(old + 1, sizeof(bool));
	AUTO(arena_free) struct arena old_names = EXCHANGE(*names, (struct arena){ 0 });
	size_t count = map->lines.len, loads_kept = 0;

	mark_visible(map, old, is_visible);
	map->lines.len = map->ranges.len = 0;
	for (size_t i = 0; i < count; i++) {
		struct map_line line = map->lines.items[i];

		if (i < old && !is_visible[i])
			continue;
		line.name = arena_strndup(names, line.name, strlen(line.name));
		add_line(map, line);
	}
	ranges_index(&map->ranges);
	map->lines_placed -= count - map->lines.len;
	map->lines_kept = map->lines.len;
	vec_foreach(load, loads)
		if (line_with(map, load->offset))
			loads->items[loads_kept++] = *load;
	return EXCHANGE(loads->len, loads_kept) - loads_kept;
}

void perf_map_free(struct perf_map *map)
{
	vec_free(&map->lines);
	vec_free(&map->ranges);
}
