/* The name source for a Python source file, whose functions the recording's own records name. */
#include "util/base/text.h"
#include "util/format/python_frame.h"
#include "util/symbols/name_source.h"

static bool find_function(struct binary *binary, u64 offset, struct function_extent *function)
{
	u32 number = python_address_function(offset);
	const char *name = map_get_pointer(&binary->python_functions, number);

	*function = (struct function_extent){ name, python_address(number, 0),
					      BIT(PYTHON_LINE_BITS), .named = true };
	return name;
}

static bool find_frames(struct binary *binary, u64 offset, bool with_lines,
			source_frame_vec *frames)
{
	if (with_lines) {
		frames->items[0].file = shown_text(binary, binary->key.path);
		frames->items[0].line = python_address_line(offset);
	}
	return true;
}

const struct name_source python_name_source = {
	.serves = binary_is_python,
	.find_function = find_function,
	.find_frames = find_frames,
};
