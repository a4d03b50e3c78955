#include "util/symbols/symbols.h"

#include "util/base/text.h"
#include "util/binary/demangle.h"
#include "util/binary/locate.h"
#include "util/symbols/elf_symbols.h"
#include "util/symbols/jit.h"
#include "util/symbols/kernel_symbols.h"

struct symbols {
	struct symtab table;
	bool loaded, by_offset; /* kallsyms gives offsets, ELF gives addresses */
	struct buffer kallsyms;
	struct image *mini_debug;
	struct map shown; /* from a symbol's own name */

	struct symtab stubs, implementations;
	bool stubs_loaded, implementations_loaded;

	const struct image *anchored_in;
	u64 anchor_address;
};

static struct symbols *symbols_of(struct binary *binary)
{
	if (!binary->symbols)
		binary->symbols = xcalloc(1, sizeof(*binary->symbols));
	return binary->symbols;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	symtab_free(&symbols->table);
	symtab_free(&symbols->stubs);
	symtab_free(&symbols->implementations);
	vec_free(&symbols->kallsyms);
	image_drop(&symbols->mini_debug);
	map_free(&symbols->shown);
	free(symbols);
}

static bool kernel_shift(struct binary *binary, u64 *shift)
{
	struct symbols *symbols = symbols_of(binary);
	const struct image *image = symbols->anchored_in ?: locate_nearby(binary, NEED_SYMTAB);

	/* Without an anchor, only a guest's vmlinux is taken to have run where it was linked. */
	if (image && !symbols->anchored_in &&
	    (binary->key.anchor
		     ? elf_symbol_value(image, binary->key.anchor, &symbols->anchor_address)
		     : binary->key.machine != HOST_PID))
		symbols->anchored_in = image;
	*shift = symbols->anchor_address;
	return symbols->anchored_in;
}

/*
 * A file of the right build may have its code at another offset: a debug file has none, and
 * patchelf moves it. A mapping of the whole of its only code segment says where it was.
 */
static bool shift_from_mapping(const struct binary *binary, const struct image *image, u64 *shift)
{
	const GElf_Phdr *text = NULL;

	if (!image || binary->key.kind != BINARY_FILE)
		return false;
	vec_foreach(segment, &image->segments)
		if (segment->p_flags & PF_X && EXCHANGE(text, segment))
			return false;
	for (u64 page = 4096; text && page <= 65536; page *= 4) {
		if (ALIGN_UP(text->p_vaddr % page + text->p_memsz, page) ==
			    binary->key.mapped_size &&
		    binary->key.mapped_offset % page == 0) {
			*shift = text->p_vaddr / page * page - binary->key.mapped_offset;
			return true;
		}
	}
	return false;
}

/* What to add to an offset to get its address, given either of the two. */
static bool find_shift(struct binary *binary, u64 position, bool is_offset, u64 *shift)
{
	*shift = 0;
	if (binary->key.kind == BINARY_KERNEL)
		return kernel_shift(binary, shift);
	if (binary->key.kind > BINARY_VDSO)
		return binary->key.kind == BINARY_MODULE;

	const struct image *code = locate(binary, NEED_CODE);

	if (shift_from_mapping(binary, code ?: locate(binary, NEED_SYMTAB), shift))
		return true;
	if (!code)
		return false;
	vec_foreach(segment, &code->segments) {
		if (position - (is_offset ? segment->p_offset : segment->p_vaddr) <
		    segment->p_filesz) {
			*shift = segment->p_vaddr - segment->p_offset;
			return true;
		}
	}
	return false;
}

bool binary_address(struct binary *binary, u64 offset, u64 *address)
{
	u64 shift;
	bool known = find_shift(binary, offset, true, &shift);

	*address = offset + shift;
	return known;
}

bool binary_offset(struct binary *binary, u64 address, u64 *offset)
{
	u64 shift;
	bool known = find_shift(binary, address, false, &shift);

	*offset = address - shift;
	return known;
}

static void load_elf(struct binary *binary, struct symbols *symbols)
{
	const struct image *code = locate(binary, NEED_CODE), *full = locate(binary, NEED_SYMTAB);
	GElf_Shdr header;

	if (full) {
		elf_add_symbols(full, &symbols->table);
		return;
	}
	if (!code)
		return;
	elf_add_symbols(code, &symbols->table);

	Elf_Data *packed = elf_getdata(image_section(code, ".gnu_debugdata", &header), NULL);

	if (packed && packed->d_buf)
		error_free(image_from_bytes(".gnu_debugdata", packed->d_buf, packed->d_size,
					    &symbols->mini_debug));
	if (symbols->mini_debug)
		elf_add_symbols(symbols->mini_debug, &symbols->table);
}

static void load_kernel(struct binary *binary, struct symbols *symbols)
{
	symbols->by_offset = kernel_load_named_symbols(binary, &symbols->table, &symbols->kallsyms);
	if (symbols->by_offset)
		return;

	const struct image *image = locate_nearby(binary, NEED_SYMTAB);

	if (!image || !elf_layout_is_known(image))
		symbols->by_offset =
			kernel_load_symbols(binary, &symbols->table, &symbols->kallsyms);
	if (symbols->by_offset)
		return;
	/* A kernel's debug file is a large download, so that comes last. */
	image = locate(binary, NEED_SYMTAB);
	if (image && elf_layout_is_known(image))
		elf_add_symbols(image, &symbols->table);
	else if (image)
		search_note(binary, image->path,
			    "only kallsyms tells where the kernel put its functions");
}

static struct symbols *loaded_symbols(struct binary *binary)
{
	struct symbols *symbols = symbols_of(binary);

	if (EXCHANGE(symbols->loaded, true))
		return symbols;
	if (binary->key.kind == BINARY_KERNEL || binary->key.kind == BINARY_MODULE)
		load_kernel(binary, symbols);
	else
		load_elf(binary, symbols);
	symtab_index(&symbols->table);
	return symbols;
}

/* Where the file has the code that was loaded at `offset`: in the one function of that name. */
static bool find_in_module_file(struct binary *binary, const struct image *image, u64 offset,
				u64 *in_file)
{
	const struct symbol *loaded = symtab_find(&loaded_symbols(binary)->table, offset);
	AUTO(symtab_free) struct symtab functions = { 0 };
	size_t matches = 0;

	if (!loaded)
		return false;
	elf_add_symbols(image, &functions);
	vec_foreach(function, &functions.symbols) {
		if (!strcmp(function->name, loaded->name)) {
			*in_file = function->start + offset - loaded->start;
			matches++;
		}
	}
	return matches == 1;
}

static struct code module_code_at(struct binary *binary, const struct image *image, u64 offset)
{
	struct code code = { 0 };
	u64 in_file = offset;

	if (elf_layout_is_known(image) || find_in_module_file(binary, image, offset, &in_file))
		code = elf_module_code_at(image, in_file);
	code.address = offset;
	return code;
}

struct code binary_code_at(struct binary *binary, u64 offset, const struct arch **arch)
{
	const struct image *image = locate(binary, NEED_CODE);
	u64 address;

	*arch = image ? image->arch : NULL;
	if (!image || !binary_address(binary, offset, &address))
		return (struct code){ .address = offset };
	return binary->key.kind == BINARY_MODULE ? module_code_at(binary, image, offset)
						 : image_code_at(image, address);
}

static const char *shown_name(struct binary *binary, const struct symbol *symbol)
{
	struct map_entry *entry = map_entry(&symbols_of(binary)->shown, (uintptr_t)symbol->name);

	if (!entry->pointer)
		entry->pointer = (void *)(binary_is_jit(binary) && !starts_with(symbol->name, "_Z")
						  ? text_intern_safe(&binary->arena, symbol->name)
						  : demangle(&binary->arena, symbol->name));
	return entry->pointer;
}

static struct function_extent named(struct binary *binary, const struct symbol *symbol, u64 shift)
{
	return (struct function_extent){ shown_name(binary, symbol), symbol->start - shift,
					 symbol->size, true };
}

static struct function_extent unnamed(struct binary *binary, u64 address, u64 shift, u64 size)
{
	const char *name = binary_is_jit(binary) ? "JIT" : binary->name;
	bool bracketed = *name == '[' && ends_with(name, "]");
	AUTO_FREE char *text = xasprintf("[%.*s+0x%llx]", (int)strlen(name) - 2 * bracketed,
					 name + bracketed, address);

	return (struct function_extent){ arena_intern(&binary->arena, text), address - shift,
					 size };
}

static bool find_stub(struct binary *binary, u64 address, u64 shift, struct function_extent *out)
{
	const struct image *code = locate(binary, NEED_CODE);
	struct symbols *symbols = binary->symbols;

	if (!code || !image_in_plt(code, address))
		return false;
	if (!EXCHANGE(symbols->stubs_loaded, true)) {
		elf_add_plt_stubs(code, &symbols->table, &symbols->stubs);
		symtab_index(&symbols->stubs);
	}

	const struct symbol *stub = symtab_find(&symbols->stubs, address);

	if (stub) {
		AUTO_FREE char *name = xasprintf("%s@plt", shown_name(binary, stub));

		*out = (struct function_extent){ arena_intern(&binary->arena, name),
						 stub->start - shift, stub->size, true };
	} else {
		*out = unnamed(binary, address, shift, 0);
	}
	out->stub = true;
	return true;
}

static const struct symbol *find_implementation(struct binary *binary, u64 start)
{
	struct symbols *symbols = binary->symbols;

	if (!EXCHANGE(symbols->implementations_loaded, true)) {
		elf_add_implementations(locate(binary, NEED_CODE), &symbols->table,
					binary->key.kind == BINARY_VDSO, &symbols->implementations);
		symtab_index(&symbols->implementations);
	}
	return symtab_find(&symbols->implementations, start);
}

static struct function_extent find_in_user_code(struct binary *binary, u64 address, u64 shift)
{
	const struct symbol *symbol = symtab_find(&loaded_symbols(binary)->table, address);
	struct function_extent extent;

	/* mold gives stubs symbols of its own, "name$plt". */
	if (symbol && symbol->sized && !strstr(symbol->name, "$plt"))
		return named(binary, symbol, shift);
	if (find_stub(binary, address, shift, &extent))
		return extent;

	/* A symbol without a size reaches as far as its function does, if CFI tells. */
	struct range function = eh_frame_function_at(locate(binary, NEED_CODE), address);

	if (symbol &&
	    function.end == eh_frame_function_at(locate(binary, NEED_CODE), symbol->start).end)
		return named(binary, symbol, shift);
	if (!function.end)
		return unnamed(binary, address, shift, 0);
	extent = unnamed(binary, function.start, shift, function.end - function.start);
	if ((symbol = find_implementation(binary, function.start))) {
		extent.name = shown_name(binary, symbol);
		extent.named = true;
	}
	return extent;
}

struct function_extent symbols_find(struct binary *binary, u64 offset)
{
	const struct symbol *symbol = NULL;
	u64 address = offset;

	if (binary->key.kind == BINARY_KERNEL_SYMBOL)
		return (struct function_extent){ binary->name, 0, binary->key.mapped_size, true };
	if (binary_is_jit(binary)) {
		symbol = jit_symbol(binary, offset);
	} else if (binary_in_kernel(binary)) {
		if (loaded_symbols(binary)->by_offset || binary_address(binary, offset, &address))
			symbol = symtab_find(&binary->symbols->table, address);
	} else if (binary_address(binary, offset, &address)) {
		return find_in_user_code(binary, address, address - offset);
	}
	return symbol ? named(binary, symbol, address - offset) : unnamed(binary, offset, 0, 0);
}

struct function_extent symbols_resolve(struct binary *binary, u64 offset,
				       struct frame_detail detail, source_frame_vec *frames)
{
	struct function_extent extent = symbols_find(binary, offset);

	frames->len = 0;
	if (!extent.stub && (detail.inlines || detail.lines))
		debuginfo_frames(binary, offset, detail.lines, frames);
	else
		vec_extend_to(frames, 1);
	if (!detail.inlines) {
		frames->items[0] = vec_last(frames);
		frames->len = 1;
	}
	vec_last(frames).function = extent.name;
	return extent;
}

bool symbols_are_available(struct binary *binary)
{
	u64 shift;
	bool found;

	if (binary_is_jit(binary))
		found = jit_has_symbols(binary);
	else if (binary->key.kind > BINARY_MODULE)
		found = true;
	else if (binary_in_kernel(binary))
		found = loaded_symbols(binary)->table.symbols.len;
	else
		found = locate(binary, NEED_CODE) ||
			shift_from_mapping(binary, locate(binary, NEED_SYMTAB), &shift);
	return found;
}

struct error *symbols_explain_missing(struct binary *binary)
{
	return symbols_are_available(binary)
		       ? NULL
		       : search_explain(binary, error_new("no names for %s", binary->key.path));
}
