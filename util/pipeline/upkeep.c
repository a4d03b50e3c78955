#include "util/pipeline/upkeep.h"

#include "util/binary/live.h"
#include "util/symbols/jit.h"
#include "util/symbols/jit_file.h"
#include "util/unwind/rules.h"

enum {
	BINARIES_BETWEEN_CLOSINGS = 256
};

bool upkeep_is_due(const struct pipeline *pipeline)
{
	size_t count = pipeline->machines->binaries->all.len;

	return pipeline->options.live &&
	       count >= pipeline->binaries_at_closing + BINARIES_BETWEEN_CLOSINGS;
}

static void add_mapped(const struct process *process, struct map *mapped)
{
	for (const struct mapping *mapping = space_first_in(process->space, 0, UINT64_MAX); mapping;
	     mapping = space_first_in(process->space, mapping->end, UINT64_MAX))
		set_add(mapped, (uintptr_t)mapping->binary);
	set_add(mapped, (uintptr_t)process->jit_map);
	set_add(mapped, (uintptr_t)process->jit_dump);
}

void upkeep_close_binaries(struct pipeline *pipeline,
			   bool (*is_needed)(void *context, struct binary *binary), void *context)
{
	struct machines *machines = pipeline->machines;
	AUTO(map_free) struct map mapped = { 0 };

	map_foreach(entry, &machines->tasks.processes)
		add_mapped(entry->pointer, &mapped);
	vec_foreach(each, &machines->binaries->all) {
		struct binary *binary = *each;
		/* Binaries are opened before their mappings have been put in order. */
		bool is_on_its_way = binary->reported_at >= pipeline->followed_until;

		if (!binary->is_held || is_on_its_way || map_get(&mapped, (uintptr_t)binary) ||
		    is_needed(context, binary))
			continue;
		binary->is_held = false;
		jit_file_let_go(binary);
		live_let_go(binary);
	}
	pipeline->binaries_at_closing = machines->binaries->all.len;
}

void upkeep_forget_jit_code(struct pipeline *pipeline)
{
	map_foreach(entry, &pipeline->machines->tasks.processes) {
		struct process *process = entry->pointer;

		if (!process->jit_map || process->jit_dump)
			continue;

		size_t forgotten = jit_forget_replaced(process->jit_map, process->jit_loads_placed);

		process->jit_loads_placed -= forgotten;
		if (forgotten)
			rules_forget(process->jit_map);
	}
}
