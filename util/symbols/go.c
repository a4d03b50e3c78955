#include "util/symbols/go.h"

#include "util/binary/locate.h"
#include "util/symbols/name_source.h"

/* In a damaged table, an inlined call may be its own caller. */
enum {
	MAX_INLINE_DEPTH = 256
};

static const struct go_table *table_of(struct binary *binary)
{
	return binary_is_file(binary) ? go_table_of(locate(binary, NEED_CODE)) : NULL;
}

bool go_has_table(struct binary *binary)
{
	return table_of(binary);
}

bool go_frame_at(struct binary *binary, u64 address, struct go_frame *out)
{
	const struct go_table *table = table_of(binary);
	struct go_function function;
	s32 size;

	if (!table || !go_function_at(table, address, &function) ||
	    !go_frame_size_at(&function, address, &size))
		return false;
	*out = (struct go_frame){ function.name, function.entry, size, function.is_top,
				  function.writes_sp };
	return true;
}

static bool function_at(struct binary *binary, u64 offset, u64 *address,
			struct go_function *function)
{
	const struct go_table *table = table_of(binary);

	return table && binary_address(binary, offset, address) &&
	       go_function_at(table, *address, function);
}

static bool find_function(struct binary *binary, u64 offset, struct function_extent *extent)
{
	struct go_function function;
	u64 address;

	if (!function_at(binary, offset, &address, &function))
		return false;
	*extent = (struct function_extent){ shown_text(binary, function.name),
					    offset - (address - function.entry), function.size,
					    .named = true };
	return true;
}

static bool find_frames(struct binary *binary, u64 offset, bool with_lines,
			source_frame_vec *frames)
{
	struct go_function function;
	u64 address;

	if (!function_at(binary, offset, &address, &function) || !function.lines)
		return false;
	frames->len = 0;
	for (;;) {
		struct go_position position = go_position_at(&function, address);
		struct source_frame frame = { 0 };

		if (with_lines && position.file) {
			frame.file = shown_text(binary, position.file);
			frame.line = position.line;
		}
		vec_push(frames, frame);
		if (!position.inlined || frames->len == MAX_INLINE_DEPTH)
			return true;
		vec_last(frames).function = shown_text(binary, position.inlined);
		address = position.call_address;
	}
}

const struct name_source go_name_source = {
	.serves = binary_is_file,
	.find_function = find_function,
	.find_frames = find_frames,
};
