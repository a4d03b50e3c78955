/* perf maps and jitdumps. */
#include "tests/fuzz/support.h"
#include "util/machine/tasks.h"
#include "util/symbols/jit.h"
#include "util/symbols/perf_map.h"
#include "util/symbols/symbols.h"

/* As if it had been written in three batches. */
static void follow_map(const u8 *data, size_t size)
{
	struct map_batch thirds[] = { { size / 3, 0, 1 }, { size / 2, 2, 3 }, { size, 4, 5 } };
	AUTO(perf_map_free) struct perf_map map = { 0 };
	AUTO(arena_free) struct arena names = { 0 };
	AUTO_VEC jit_load_vec loads = { 0 };
	struct symbol symbol;

	perf_map_parse(&map, cursor_over(data, size), &names);
	perf_map_place(&map, &(map_batch_vec){ thirds, ARRAY_SIZE(thirds) }, UINT64_MAX, &loads);
	for (size_t i = 0; i < MIN(loads.len, 100); i++)
		if (!perf_map_find(&map, loads.items[i].offset, &names, &symbol))
			abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO(binaries_drop) struct binaries *set = binaries_new(&fuzz_search, NULL);
	AUTO(tasks_free) struct tasks tasks = { 0 };
	struct binary *map =
		binaries_intern(set, &(struct binary_key){ BINARY_JIT_MAP, HOST_PID, "" });
	struct binary *dump =
		binaries_intern(set, &(struct binary_key){ BINARY_JIT_DUMP, HOST_PID, "" });
	struct process *process = tasks_process(&tasks, 1, 1);

	follow_map(data, size);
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
