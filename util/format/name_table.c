#include "util/format/name_table.h"

#include <zstd.h>

#define VERSION 1
#define MAX_TABLE_SIZE (1ULL << 30)
/* More than the deepest nesting that is read from DWARF. */
#define MAX_LOCATION_FRAMES 1024

_Static_assert(sizeof(struct named_binary) == 64, "it is stored as it is");

/* A count, and then the items, padded to whole words. */
static void add_array(struct buffer *out, const void *items, size_t count, size_t item_size)
{
	buffer_add_u64(out, count);
	buffer_add(out, items, count * item_size);
	buffer_fill(out, 0, -out->len % sizeof(u64));
}

static void *take_array(struct cursor *in, size_t *count, size_t item_size)
{
	*count = cursor_u64(in);

	const void *items = cursor_take_array(in, *count, item_size);

	cursor_take(in, -(*count * item_size) % sizeof(u64));
	return (void *)items;
}

#define add_vec(out, vec) add_array(out, (vec)->items, (vec)->len, sizeof(*(vec)->items))
#define take_vec(in, vec) ((vec)->items = take_array(in, &(vec)->len, sizeof(*(vec)->items)))

void binary_names_write(struct buffer *parts, const struct binary_names *names)
{
	buffer_add(parts, &names->binary, sizeof(names->binary));
	add_vec(parts, &names->functions);
	add_vec(parts, &names->locations);
	add_vec(parts, &names->frames);
	add_vec(parts, &names->loads);
	add_vec(parts, &names->strings);
}

struct error *name_table_pack(struct buffer *out, const struct buffer *parts)
{
	size_t room = ZSTD_compressBound(parts->len);

	if (parts->len > MAX_TABLE_SIZE)
		return error_new("they take more than the limit of 1 GiB");
	buffer_add_u64(out, VERSION);
	vec_reserve(out, room);

	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, true);

	size_t size = ZSTD_compress2(zstd, out->items + out->len, room, parts->items, parts->len);

	ZSTD_freeCCtx(zstd);
	if (ZSTD_isError(size))
		return error_new("cannot compress them: %s", ZSTD_getErrorName(size));
	out->len += size;
	return NULL;
}

static bool strings_are_valid(const struct binary_names *names)
{
	size_t size = names->strings.len;

	if (!size || vec_last(&names->strings) || names->binary.path >= size)
		return false;
	vec_foreach(function, &names->functions)
		if (function->name >= size)
			return false;
	vec_foreach(frame, &names->frames)
		if (frame->name >= size || frame->file >= size)
			return false;
	return true;
}

static bool locations_are_valid(const struct binary_names *names)
{
	u32 first_frame = 0;

	vec_foreach(location, &names->locations) {
		bool is_in_order = location == names->locations.items ||
				   location[-1].offset < location->offset;
		bool has_frames = location->frames_end > first_frame &&
				  location->frames_end - first_frame <= MAX_LOCATION_FRAMES;

		if (!is_in_order || !has_frames || location->function >= names->functions.len)
			return false;
		first_frame = location->frames_end;
	}
	return first_frame == names->frames.len;
}

static bool loads_are_valid(const struct binary_names *names)
{
	vec_foreach(load, &names->loads)
		if (load->address + load->size <= load->address)
			return false;
	return true;
}

static struct error *parse_part(struct cursor *in, struct binary_names *names)
{
	cursor_copy(in, &names->binary, sizeof(names->binary));
	take_vec(in, &names->functions);
	take_vec(in, &names->locations);
	take_vec(in, &names->frames);
	take_vec(in, &names->loads);
	take_vec(in, &names->strings);
	if (in->overrun)
		return error_new("a binary's part is cut short");
	if (names->binary.id.size > BUILD_ID_MAX || !strings_are_valid(names) ||
	    !locations_are_valid(names) || !loads_are_valid(names))
		return error_new("a binary's part contradicts itself");
	return NULL;
}

static struct error *parse_parts(struct name_table *table, struct cursor stored)
{
	u64 version = cursor_u64(&stored);

	if (version != VERSION)
		return error_new("its version is %llu, and this mprof reads %d", version, VERSION);

	u64 size = ZSTD_getFrameContentSize(stored.at, stored.left);

	if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN)
		return error_new("it does not start with its size");
	if (size > MAX_TABLE_SIZE)
		return error_new("it is larger than the limit of 1 GiB");
	table->bytes = xmalloc(size);
	size = ZSTD_decompress(table->bytes, size, stored.at, stored.left);
	if (ZSTD_isError(size))
		return error_new("cannot decompress it: %s", ZSTD_getErrorName(size));
	for (struct cursor in = cursor_over(table->bytes, size); in.left;) {
		struct binary_names names = { 0 };

		TRY(parse_part(&in, &names));
		vec_push(&table->binaries, names);
	}
	return NULL;
}

struct error *name_table_parse(struct name_table *table, struct cursor stored)
{
	struct error *err = parse_parts(table, stored);

	if (err)
		name_table_free(table);
	vec_foreach(names, &table->binaries) {
		u64 key = hash_text(names_text(names, names->binary.path), names->binary.machine);
		struct map_entry *entry = map_entry(&table->by_path, key);

		names->same_path = entry->pointer;
		entry->pointer = names;
	}
	return err;
}

const struct binary_names *name_table_find(const struct name_table *table, s32 machine,
					   const char *path)
{
	return map_get_pointer(&table->by_path, hash_text(path, machine));
}

void name_table_free(struct name_table *table)
{
	vec_free(&table->binaries);
	map_free(&table->by_path);
	free(TAKE(table->bytes));
}
