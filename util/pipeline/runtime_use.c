#include "util/pipeline/runtime_use.h"

#include "util/base/text.h"
#include "util/symbols/go.h"
#include "util/symbols/symbols.h"

/* Less than either of these is not worth a note. */
#define NOTABLE_PERCENT 2.0
#define NOTABLE_SAMPLES 20

/* Advice needs only rough shares, so in a long recording one sample stands for several. */
#define EXACT_SAMPLES 10000
#define LATER_STRIDE 13

static void count(struct map *counts, const void *key, u64 samples)
{
	map_entry(counts, (uintptr_t)key)->value += samples;
}

void runtime_use_note(struct runtime_use *use, const struct item *item)
{
	const struct process *process = item->thread->process;
	u64 samples = ++use->all <= EXACT_SAMPLES ? 1 : LATER_STRIDE;

	use->has_python_frames = use->has_python_frames || item->machine->python;
	if (samples > 1 && use->all % LATER_STRIDE)
		return;
	if (process->runtime)
		count(&use->in_processes, process->runtime, samples);
	if (!process->runtime && !process->jit_map)
		return;

	const struct mapping *mapping = item_find(item, item->sample.ip, false);
	const struct runtime *runtime = mapping ? mapping->binary->runtime : NULL;

	if (mapping && binary_is_jit(mapping->binary))
		count(&use->in_jit_code, process_jit_source(process) ?: mapping->binary, samples);
	else if (runtime && runtime->is_interpreter)
		count(&use->in_interpreters, process->jit_map ?: mapping->binary, samples);
}

void runtime_use_free(struct runtime_use *use)
{
	map_free(&use->in_processes);
	map_free(&use->in_interpreters);
	map_free(&use->in_jit_code);
}

static bool is_notable(const struct runtime_use *use, u64 samples)
{
	return samples >= NOTABLE_SAMPLES && percent(samples, use->all) >= NOTABLE_PERCENT;
}

/* Of equals, the one with the lowest key. */
static struct map_entry busiest(const struct map *counts)
{
	struct map_entry best = { 0 };

	map_foreach(entry, counts)
		if (entry->value > best.value ||
		    (entry->value == best.value && entry->key < best.key))
			best = *entry;
	return best;
}

const struct runtime *runtime_use_main(const struct runtime_use *use)
{
	struct map_entry best = busiest(&use->in_processes);

	return best.value > use->all / 2 ? (const struct runtime *)(uintptr_t)best.key : NULL;
}

const struct runtime *runtime_use_interpreter(const struct runtime_use *use)
{
	AUTO(map_free) struct map by_runtime = { 0 };

	map_foreach(entry, &use->in_interpreters) {
		struct binary *binary = (struct binary *)(uintptr_t)entry->key;
		const struct runtime *runtime = binary->runtime;

		if (runtime == python_runtime && use->has_python_frames)
			continue;
		if (runtime && runtime->is_interpreter &&
		    !(binary_is_jit(binary) && symbols_are_available(binary)))
			map_entry(&by_runtime, (uintptr_t)runtime)->value += entry->value;
	}

	struct map_entry best = busiest(&by_runtime);

	return is_notable(use, best.value) ? (const struct runtime *)(uintptr_t)best.key : NULL;
}

struct binary *runtime_use_unnamed_jit(const struct runtime_use *use, u64 *samples)
{
	AUTO(map_free) struct map unnamed = { 0 };

	*samples = 0;
	map_foreach(entry, &use->in_jit_code) {
		if (symbols_are_available((struct binary *)(uintptr_t)entry->key))
			continue;
		map_entry(&unnamed, entry->key)->value = entry->value;
		*samples += entry->value;
	}
	return is_notable(use, *samples) ? (struct binary *)(uintptr_t)busiest(&unnamed).key : NULL;
}

const struct runtime *runtime_of_binary(struct binary *binary)
{
	if (binary->runtime || !binary_is_file(binary))
		return binary->runtime;
	if (binary->recorded)
		return binary->recorded->binary.origins & NAMES_FROM_GO ? &go_runtime : NULL;
	return go_has_table(binary) ? &go_runtime : NULL;
}
