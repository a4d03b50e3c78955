#include "util/symbols/symbols.h"

#include "util/base/text.h"
#include "util/binary/advice.h"
#include "util/binary/demangle.h"
#include "util/symbols/name_source.h"

static bool find_dwarf_frames(struct binary *binary, u64 offset, bool with_lines,
			      source_frame_vec *frames)
{
	debuginfo_frames(binary, offset, with_lines, frames);
	return frames->len > 1 || frames->items[0].file;
}

/* DWARF gives only frames, because symbol tables name the outermost function better. */
static const struct name_source dwarf_name_source = {
	.serves = binary_has_elf,
	.find_frames = find_dwarf_frames,
};

/* The most trusted first. */
static const struct name_source *const sources[] = {
	&recorded_symbols_source,
	&recorded_dwarf_source,
	&go_name_source,
	&elf_name_source,
	&kernel_name_source,
	&kernel_symbol_name_source,
	&jit_name_source,
	&python_name_source,
	&dwarf_name_source,
	/* Whatever the recording took from lesser sources. */
	&recorded_name_source,
};

struct symbols {
	struct map shown_names; /* by the address of a symbol's own name */
};

static void close_symbols(struct binary *binary)
{
	map_free(&binary->symbols->shown_names);
	free(TAKE(binary->symbols));
}

/* Where to remember the shown form of a name, by the address of its stored form. */
static struct map_entry *shown_name_entry(struct binary *binary, const char *stored)
{
	if (!binary->symbols) {
		binary->symbols = xcalloc(1, sizeof(*binary->symbols));
		binary_on_close(binary, close_symbols);
	}
	return map_entry(&binary->symbols->shown_names, (uintptr_t)stored);
}

const char *shown_text(struct binary *binary, const char *stored)
{
	struct map_entry *entry = shown_name_entry(binary, stored);

	if (!entry->pointer)
		entry->pointer = (void *)text_intern_safe(&binary->arena, stored);
	return entry->pointer;
}

const char *symbol_shown_name(struct binary *binary, const struct symbol *symbol)
{
	/*
	 * A runtime's own names are free text, in which '@' starts no symbol version. They may be
	 * forgotten, so their addresses cannot stand for them.
	 */
	if (binary_is_jit(binary))
		return starts_with(symbol->name, "_Z")
			       ? demangle(&binary->arena, symbol->name)
			       : text_intern_safe(&binary->arena, symbol->name);

	struct map_entry *entry = shown_name_entry(binary, symbol->name);

	if (!entry->pointer)
		entry->pointer = (void *)demangle(&binary->arena, symbol->name);
	return entry->pointer;
}

struct function_extent function_of_symbol(struct binary *binary, const struct symbol *symbol,
					  u64 bias)
{
	return (struct function_extent){ symbol_shown_name(binary, symbol), symbol->start - bias,
					 symbol->size, .named = true };
}

struct function_extent function_without_name(struct binary *binary, u64 address, u64 bias)
{
	const char *name = binary_is_jit(binary) ? "JIT" : binary->name;
	int length = strlen(name);

	if (*name == '[' && ends_with(name, "]")) {
		name++;
		length -= 2;
	}

	AUTO_FREE char *text = xasprintf("[%.*s+0x%llx]", length, name, address);

	return (struct function_extent){ arena_intern(&binary->arena, text), address - bias };
}

static bool serves(const struct name_source *source, struct binary *binary)
{
	return !binary->is_in_doubt && source->serves(binary);
}

struct function_extent symbols_find(struct binary *binary, u64 offset)
{
	struct function_extent first_unnamed = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		const struct name_source *source = sources[i];
		struct function_extent function;

		if (!source->find_function || !serves(source, binary) ||
		    !source->find_function(binary, offset, &function))
			continue;
		if (function.named)
			return function;
		if (!first_unnamed.name)
			first_unnamed = function;
	}
	return first_unnamed.name ? first_unnamed : function_without_name(binary, offset, 0);
}

static void find_frames(struct binary *binary, u64 offset, bool with_lines,
			source_frame_vec *frames)
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		const struct name_source *source = sources[i];

		if (source->find_frames && serves(source, binary) &&
		    source->find_frames(binary, offset, with_lines, frames))
			return;
	}
}

struct function_extent symbols_resolve(struct binary *binary, u64 offset,
				       struct frame_detail detail, source_frame_vec *frames)
{
	struct function_extent function = symbols_find(binary, offset);

	frames->len = 0;
	vec_push(frames, (struct source_frame){ 0 });
	/* DWARF has the lines and inlined calls of only one folded function, or mixes them up. */
	if (!function.stub && !function.folded && (detail.inlines || detail.lines))
		find_frames(binary, offset, detail.lines, frames);
	if (!detail.inlines) {
		frames->items[0] = vec_last(frames);
		frames->len = 1;
	}
	vec_last(frames).function = function.name;
	return function;
}

bool symbols_are_available(struct binary *binary)
{
	/* The other kinds have no file that could be missing. */
	if (!binary_has_elf(binary) && !binary_is_jit(binary))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (sources[i]->is_available && serves(sources[i], binary) &&
		    sources[i]->is_available(binary))
			return true;
	return false;
}

struct error *symbols_explain_missing(struct binary *binary)
{
	if (symbols_are_available(binary))
		return NULL;
	return search_explain(binary, error_new("no names for %s", binary->key.path));
}

struct code binary_code_at(struct binary *binary, u64 offset, const struct arch **arch)
{
	const struct image *image = locate(binary, NEED_CODE);
	u64 address;

	*arch = image ? image->arch : NULL;
	if (!image || !binary_address(binary, offset, &address))
		return (struct code){ .address = offset };
	if (binary_is_module(binary))
		return module_code_at(binary, image, offset);
	return image_code_at(image, address);
}
