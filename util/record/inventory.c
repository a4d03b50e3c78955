#include "util/record/inventory.h"

#include "util/format/reader.h"

static int compare_items(const void *left, const void *right)
{
	const struct inventory_item *a = left, *b = right;

	if (a->entry.machine != b->entry.machine)
		return COMPARE(a->entry.machine, b->entry.machine);
	if (a->entry.cpumode != b->entry.cpumode)
		return COMPARE(a->entry.cpumode, b->entry.cpumode);
	return strcmp(a->entry.path, b->entry.path)
		       ?: memcmp(a->entry.id.bytes, b->entry.id.bytes, BUILD_ID_MAX);
}

static u64 id_hash(const struct build_id_entry *entry)
{
	return hash_bytes(entry->id.bytes, BUILD_ID_MAX, (u32)entry->machine);
}

/* A table can list a file that no mapping mentions, or under another name. */
static struct binary *binary_for(struct machines *machines, const struct map *by_id,
				 const struct build_id_entry *entry)
{
	struct binary *mapped = map_get_pointer(by_id, id_hash(entry));
	struct binary_key key = { BINARY_FILE, entry->machine, entry->path, entry->id };

	if (mapped)
		return mapped;
	if (!strcmp(entry->path, VDSO_NAME))
		key.kind = BINARY_VDSO;
	else if (cpumode_is_kernel(entry->cpumode))
		key.kind = BINARY_MODULE;
	return machines_binary(machines, &key);
}

/* Whether to list a mapped binary beside the entries of the table, if there is one. */
static bool is_needed(const struct binary *binary, bool sampled, bool has_table)
{
	if (!binary_has_elf(binary))
		return false;
	if (has_table)
		return sampled && !binary_id_is_learnt(binary);
	return sampled || (binary_traits(binary)->always_listed && binary_id(binary)->size);
}

static void match_binaries(struct inventory *inventory)
{
	struct machines *machines = inventory->pipeline->machines;
	bool has_table = inventory->items.len;
	AUTO(map_free) struct map by_id = { 0 }; /* of several with one id, one that was sampled */

	vec_foreach(each, &machines->binaries->all) {
		struct binary *binary = *each;
		struct build_id_entry entry = build_ids_entry(binary);
		bool sampled = build_ids_was_sampled(&inventory->build_ids, binary);
		struct map_entry *chosen = map_entry(&by_id, id_hash(&entry));
		struct build_id_entry known_as = entry;

		known_as.id = *binary_cache_id(binary);
		if (!chosen->pointer || sampled)
			chosen->pointer = binary;
		if (is_needed(binary, sampled, has_table) &&
		    build_ids_is_new(&inventory->build_ids, &known_as))
			vec_push(&inventory->items, (struct inventory_item){ entry, binary });
	}
	vec_foreach(item, &inventory->items) {
		if (!item->binary)
			item->binary = binary_for(machines, &by_id, &item->entry);
		item->sampled = build_ids_was_sampled(&inventory->build_ids, item->binary);
		item->has_names = item->binary->recorded;
	}
	vec_foreach(binary, &machines->binaries->all)
		(*binary)->recorded = NULL;
}

struct error *inventory_take(struct inventory *inventory, const char *path,
			     const struct search_options *search, bool scan)
{
	struct source *source;
	struct item item;

	*inventory = (struct inventory){ 0 };
	TRY(reader_open(path, &source));
	const struct header *header = source->header;

	inventory->pipeline = pipeline_new(
		source, &(struct pipeline_options){ .search = *search, .unwind = scan });
	inventory->build_ids.machines = inventory->pipeline->machines;
	scan |= !header->build_ids.len;
	while (scan && pipeline_next(inventory->pipeline, &item))
		if (item.record.type == PERF_RECORD_SAMPLE)
			build_ids_note_sample(&inventory->build_ids, &item);
	TRY(pipeline_end(inventory->pipeline));
	vec_foreach(entry, &header->build_ids)
		if (build_ids_is_new(&inventory->build_ids, entry))
			vec_push(&inventory->items, (struct inventory_item){ *entry });
	if (scan)
		match_binaries(inventory);
	vec_sort(&inventory->items, compare_items);
	return NULL;
}

void inventory_free(struct inventory *inventory)
{
	vec_free(&inventory->items);
	build_ids_free(&inventory->build_ids);
	pipeline_drop(&inventory->pipeline);
}
