/*
 * The name source for the names that a recording carries. It has rows at both ends of the table.
 * Ahead of the files, it gives what it took from a whole symbol table or whole DWARF: no file knows
 * more, so none need be opened. After the files, it gives whatever else it has.
 */
#include "util/binary/demangle.h"
#include "util/symbols/name_source.h"

static const struct named_location *location_at(const struct binary_names *names, u64 offset)
{
	size_t count = vec_count_upto(&names->locations, offset, offset);

	if (!count || names->locations.items[count - 1].offset != offset)
		return NULL;
	return &names->locations.items[count - 1];
}

static const char *safe_text(struct binary *binary, u32 string)
{
	return shown_text(binary, names_text(binary->recorded, string));
}

static bool find_function(struct binary *binary, u64 offset, struct function_extent *function)
{
	const struct named_location *location = location_at(binary->recorded, offset);

	if (!location)
		return false;

	const struct named_function *found = &binary->recorded->functions.items[location->function];

	*function = (struct function_extent){ safe_text(binary, found->name),
					      found->start,
					      found->size,
					      .named = found->flags & FUNCTION_HAS_SYMBOL,
					      .stub = found->flags & FUNCTION_IS_STUB,
					      .folded = found->flags & FUNCTION_IS_FOLDED };
	return true;
}

static bool find_frames(struct binary *binary, u64 offset, bool with_lines,
			source_frame_vec *frames)
{
	const struct binary_names *names = binary->recorded;
	const struct named_location *location = location_at(names, offset);

	if (!location)
		return false;

	u32 first = location == names->locations.items ? 0 : location[-1].frames_end;

	frames->len = 0;
	for (u32 i = first; i < location->frames_end; i++) {
		const struct named_frame *stored = &names->frames.items[i];
		struct source_frame frame = { safe_text(binary, stored->name) };

		if (with_lines) {
			frame.line = stored->line;
			if (*names_text(names, stored->file))
				frame.file = safe_text(binary, stored->file);
		}
		vec_push(frames, frame);
	}
	return true;
}

/* They are stored demangled, so only a program's own file has the mangled ones. */
static bool has_names(const struct binary *binary)
{
	return binary->recorded && (demangling_is_on() || !binary_is_user_elf(binary));
}

/* A file that the user names is to be used, or else refused with a reason. */
static bool user_names_symbols(const struct binary *binary)
{
	const struct search_options *options = &binary->set->options;

	if (binary_in_guest(binary))
		return options->guestkallsyms || options->guestmount || options->guestvmlinux;
	return binary_in_kernel(binary) && (options->kallsyms || options->vmlinux);
}

static bool has_symbols(const struct binary *binary)
{
	return has_names(binary) && binary->recorded->binary.origins & NAMES_FROM_SYMBOLS &&
	       !user_names_symbols(binary);
}

static bool has_dwarf(const struct binary *binary)
{
	return has_names(binary) && binary->recorded->binary.origins & NAMES_FROM_DWARF;
}

static bool is_available(struct binary *binary)
{
	return true;
}

const struct name_source recorded_symbols_source = {
	.serves = has_symbols,
	.is_available = is_available,
	.find_function = find_function,
};

const struct name_source recorded_dwarf_source = {
	.serves = has_dwarf,
	.find_frames = find_frames,
};

const struct name_source recorded_name_source = {
	.serves = has_names,
	.is_available = is_available,
	.find_function = find_function,
	.find_frames = find_frames,
};
