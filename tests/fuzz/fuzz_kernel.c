/* The text of kallsyms and of modules, and a kernel's notes. */
#include "tests/fuzz/support.h"
#include "util/binary/kernel.h"
#include "util/symbols/symbols.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct binary_key keys[] = {
		{ BINARY_KERNEL, HOST_PID, KERNEL_NAME, .base = 0x1000, .anchor = "_text" },
		{ BINARY_MODULE, HOST_PID, "[mod]", .base = 0xffffffffc0000000 },
	};
	struct search_options search = fuzz_search;
	AUTO_FREE char *text = xstrndup(size ? (const char *)data : "", size);
	struct loaded_module module;
	u64 address;

	search.kallsyms = fuzz_file(data, size);
	AUTO_FREE struct header *foreign = xcalloc(1, sizeof(*foreign));
	AUTO(binaries_drop) struct binaries *set = binaries_new(&search, foreign);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct binary *binary = binaries_intern(set, &keys[i]);

		for (u64 offset = 1; offset; offset *= 4)
			symbols_find(binary, offset);
		error_free(symbols_explain_missing(binary));
	}
	kernel_anchor(search.kallsyms, &address);
	for (char *rest = text; modules_next(&rest, &module);)
		free(module_name(module.name));
	build_id_from_notes(data, size);
	return 0;
}
