/*
 * The name sources for kernel code. The kernel and its modules are named by kallsyms or by their
 * ELF files. A function that was made at run time is named by the record that announced it.
 */
#include "util/binary/locate.h"
#include "util/symbols/elf_symbols.h"
#include "util/symbols/kallsyms.h"
#include "util/symbols/name_source.h"

struct kernel_names {
	struct symtab table;
	bool from_kallsyms;     /* which gives offsets, where an ELF file gives addresses */
	struct buffer kallsyms; /* the text that the names point into */
};

static void close_names(struct binary *binary)
{
	AUTO_FREE struct kernel_names *names = TAKE(binary->kernel_names);

	symtab_free(&names->table);
	vec_free(&names->kallsyms);
}

/* A kallsyms that the user named comes first, then an ELF file at hand, then any other kallsyms. */
static bool load_kallsyms(struct binary *binary, struct kernel_names *names)
{
	if (kallsyms_load_named(binary, &names->table, &names->kallsyms))
		return true;

	const struct image *image = locate_nearby(binary, NEED_SYMTAB);

	if (image && elf_layout_is_known(image))
		return false;
	return kallsyms_load(binary, &names->table, &names->kallsyms);
}

/* This may mean a large download, so it is the last resort. */
static void load_elf(struct binary *binary, struct kernel_names *names)
{
	const struct image *image = locate(binary, NEED_SYMTAB);

	if (image && elf_layout_is_known(image))
		elf_add_symbols(image, &names->table);
	else if (image)
		search_note(binary, (struct attempt){ image->path, REJECT_UNKNOWN_LAYOUT });
}

static const struct kernel_names *names_of(struct binary *binary)
{
	if (binary->kernel_names)
		return binary->kernel_names;

	struct kernel_names *names = xcalloc(1, sizeof(*names));

	names->from_kallsyms = load_kallsyms(binary, names);
	if (!names->from_kallsyms)
		load_elf(binary, names);
	symtab_index(&names->table);
	binary->kernel_names = names;
	binary_on_close(binary, close_names);
	return names;
}

/* Where the file has the code that was loaded at `offset`: in the one function of that name. */
static bool find_in_module_file(struct binary *binary, const struct image *image, u64 offset,
				u64 *in_file)
{
	const struct symbol *loaded = symtab_find(&names_of(binary)->table, offset);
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

struct code module_code_at(struct binary *binary, const struct image *image, u64 offset)
{
	struct code code = { 0 };
	u64 in_file = offset;

	if (elf_layout_is_known(image) || find_in_module_file(binary, image, offset, &in_file))
		code = elf_module_code_at(image, in_file);
	code.address = offset;
	return code;
}

static bool is_kernel_or_module(const struct binary *binary)
{
	return binary_in_kernel(binary) && binary_has_elf(binary);
}

static bool is_available(struct binary *binary)
{
	return names_of(binary)->table.symbols.len;
}

static bool find_function(struct binary *binary, u64 offset, struct function_extent *function)
{
	const struct kernel_names *names = names_of(binary);
	u64 address = offset;

	if (!names->from_kallsyms && !binary_address(binary, offset, &address))
		return false;

	const struct symbol *symbol = symtab_find(&names->table, address);

	if (symbol)
		*function = function_of_symbol(binary, symbol, address - offset);
	return symbol;
}

const struct name_source kernel_name_source = {
	.serves = is_kernel_or_module,
	.is_available = is_available,
	.find_function = find_function,
};

static bool is_kernel_symbol(const struct binary *binary)
{
	return binary->key.kind == BINARY_KERNEL_SYMBOL;
}

static bool find_sole_function(struct binary *binary, u64 offset, struct function_extent *function)
{
	*function =
		(struct function_extent){ binary->name, 0, binary->key.mapped_size, .named = true };
	return true;
}

const struct name_source kernel_symbol_name_source = {
	.serves = is_kernel_symbol,
	.find_function = find_sole_function,
};
