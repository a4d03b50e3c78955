/* perf maps and jitdumps. */
#include "tests/fuzz/support.h"
#include "util/machine/tasks.h"
#include "util/symbols/jit.h"
#include "util/symbols/symbols.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO(binaries_drop) struct binaries *set = binaries_new(&fuzz_search, NULL);
	AUTO(tasks_free) struct tasks tasks = { 0 };
	struct binary *map =
		binaries_intern(set, &(struct binary_key){ BINARY_JIT_MAP, HOST_PID, "" });
	struct binary *dump =
		binaries_intern(set, &(struct binary_key){ BINARY_JIT_DUMP, HOST_PID, "" });
	struct process *process = tasks_process(&tasks, 1, 1);

	jit_parse(map, cursor_over(data, size));
	jit_parse(dump, cursor_over(data, size));
	process->jit_dump = dump;
	tasks_place_jit_code(&tasks, process, ~0ULL);
	for (u64 offset = 1; offset; offset *= 2) {
		symbols_find(map, offset);
		symbols_find(dump, offset);
		process_find(process, offset);
	}
	return 0;
}
