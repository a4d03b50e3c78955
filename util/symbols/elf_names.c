/*
 * The name source for programs, libraries and the vdso: their symbol tables, and where those are
 * silent, what PLT stubs, .eh_frame and ifunc resolvers give away.
 */
#include "util/binary/locate.h"
#include "util/symbols/elf_symbols.h"
#include "util/symbols/folded.h"
#include "util/symbols/name_source.h"

struct elf_names {
	struct symtab table;
	const struct image *image; /* that `table` is from */
	struct map whole_names;    /* by address, with the names of all that was folded there */
	struct image *mini_debug;  /* from .gnu_debugdata, which names in `table` may point into */

	/* Each is made on first use. */
	struct symtab stubs, implementations;
	bool has_stubs, has_implementations;
};

static void close_names(struct binary *binary)
{
	AUTO_FREE struct elf_names *names = TAKE(binary->elf_names);

	symtab_free(&names->table);
	map_free(&names->whole_names);
	symtab_free(&names->stubs);
	symtab_free(&names->implementations);
	image_drop(&names->mini_debug);
}

static void add_stripped(const struct image *code, struct elf_names *names)
{
	GElf_Shdr header;
	Elf_Data *packed = elf_getdata(image_section(code, ".gnu_debugdata", &header), NULL);

	elf_add_symbols(code, &names->table);
	if (packed && packed->d_buf)
		error_free(image_from_bytes(".gnu_debugdata", packed->d_buf, packed->d_size,
					    &names->mini_debug));
	if (names->mini_debug)
		elf_add_symbols(names->mini_debug, &names->table);
}

static struct elf_names *names_of(struct binary *binary)
{
	if (binary->elf_names)
		return binary->elf_names;

	struct elf_names *names = xcalloc(1, sizeof(*names));
	const struct image *code = locate(binary, NEED_CODE);
	const struct image *full = locate(binary, NEED_SYMTAB);

	names->image = full ?: code;
	if (full)
		elf_add_symbols(full, &names->table);
	else if (code)
		add_stripped(code, names);
	symtab_index(&names->table);
	binary->elf_names = names;
	binary_on_close(binary, close_names);
	return names;
}

static struct function_extent find_stub(struct binary *binary, const struct image *code,
					u64 address, u64 bias)
{
	struct elf_names *names = names_of(binary);
	struct function_extent function;

	if (!names->has_stubs) {
		names->has_stubs = true;
		elf_add_plt_stubs(code, &names->table, &names->stubs);
		symtab_index(&names->stubs);
	}

	const struct symbol *stub = symtab_find(&names->stubs, address);

	if (stub) {
		AUTO_FREE char *name = xasprintf("%s@plt", symbol_shown_name(binary, stub));

		function = function_of_symbol(binary, stub, bias);
		function.name = arena_intern(&binary->arena, name);
	} else {
		function = function_without_name(binary, address, bias);
	}
	function.stub = true;
	return function;
}

/* A function that has no symbol takes the name of the ifunc or vdso entry that leads to it. */
static struct function_extent find_implementation(struct binary *binary, const struct image *code,
						  struct range bounds, u64 bias)
{
	struct elf_names *names = names_of(binary);
	struct function_extent function = function_without_name(binary, bounds.start, bias);

	if (!names->has_implementations) {
		names->has_implementations = true;
		elf_add_implementations(code, &names->table, !binary_is_file(binary),
					&names->implementations);
		symtab_index(&names->implementations);
	}

	const struct symbol *entry = symtab_find(&names->implementations, bounds.start);

	function.size = bounds.end - bounds.start;
	if (entry) {
		function.name = symbol_shown_name(binary, entry);
		function.named = true;
	}
	return function;
}

static struct function_extent function_of_sized(struct binary *binary, const struct symbol *symbol,
						u64 bias)
{
	struct elf_names *names = names_of(binary);
	struct function_extent function = function_of_symbol(binary, symbol, bias);
	const char *name = map_get_pointer(&names->whole_names, symbol->start);

	if (!name) {
		name = folded_name(binary, names->image, &names->table, symbol) ?: function.name;
		map_entry(&names->whole_names, symbol->start)->pointer = (void *)name;
	}
	function.folded = name != function.name;
	function.name = name;
	return function;
}

static struct function_extent function_at(struct binary *binary, u64 address, u64 bias)
{
	const struct symbol *symbol = symtab_find(&names_of(binary)->table, address);

	/* mold gives stubs symbols of its own, "name$plt". */
	if (symbol && symbol->sized && !strstr(symbol->name, "$plt"))
		return function_of_sized(binary, symbol, bias);

	struct image *code = locate(binary, NEED_CODE);

	if (code && image_in_plt(code, address))
		return find_stub(binary, code, address, bias);

	/* A symbol without a size reaches as far as its function does, if .eh_frame tells. */
	struct range bounds = eh_frame_function_at(code, address);

	if (symbol && bounds.end == eh_frame_function_at(code, symbol->start).end)
		return function_of_symbol(binary, symbol, bias);
	if (!code || !bounds.end)
		return function_without_name(binary, address, bias);
	return find_implementation(binary, code, bounds, bias);
}

static bool find_function(struct binary *binary, u64 offset, struct function_extent *function)
{
	u64 address;

	if (!binary_address(binary, offset, &address))
		return false;
	*function = function_at(binary, address, address - offset);
	return true;
}

static bool is_available(struct binary *binary)
{
	u64 address;

	if (locate(binary, NEED_CODE))
		return true;
	/* A debug file alone will do, if offsets can be turned into its addresses. */
	return locate(binary, NEED_SYMTAB) && binary_address(binary, 0, &address);
}

const struct name_source elf_name_source = {
	.serves = binary_is_user_elf,
	.is_available = is_available,
	.find_function = find_function,
};
