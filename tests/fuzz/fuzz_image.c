/* What names the code in a stripped ELF file: Go's table, and the dynamic segment. */
#include "tests/fuzz/support.h"
#include "util/binary/unpack.h"
#include "util/symbols/elf_symbols.h"

static void read_go(const struct go_table *table, u64 address)
{
	struct go_function function;
	s32 size;

	if (!go_function_at(table, address, &function))
		return;

	struct go_position position = go_position_at(&function, address);

	go_frame_size_at(&function, address, &size);
	fprintf(fuzz_sink, "%s %s %s", function.name, position.file ?: "", position.inlined ?: "");
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO(image_drop) struct image *image = NULL;
	AUTO(symtab_free) struct symtab symtab = { 0 };

	/* A compressed file may ask for more memory than libFuzzer allows. */
	if (is_packed(data, size))
		return 0;
	error_free(image_from_bytes("input", data, size, &image));
	if (!image)
		return 0;

	const struct go_table *table = go_table_of(image);

	for (u64 offset = 0; table && offset < 32; offset += 4)
		read_go(table, table->text + offset);
	elf_add_symbols(image, &symtab);
	symtab_index(&symtab);
	vec_foreach(symbol, &symtab.symbols) {
		fputs(symbol->name, fuzz_sink);
		eh_frame_function_at(image, symbol->start);
	}
	return 0;
}
