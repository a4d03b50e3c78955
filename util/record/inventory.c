#include "util/record/inventory.h"

#include "util/format/reader.h"

static int compare_machines(const void *left, const void *right)
{
	const struct inventory_item *a = left, *b = right;

	return COMPARE(a->entry.machine, b->entry.machine) ?: COMPARE(a->entry.cpumode, b->entry.cpumode) ?:
	       strcmp(a->entry.path, b->entry.path) ?: memcmp(a->entry.id.bytes, b->entry.id.bytes, BUILD_ID_MAX);
}

/* A table can list a file that no mapping mentions, or under another name. */
static struct binary *binary_for(struct machines *machines, const struct map *by_id,
				 const struct build_id_entry *entry)
{
	struct binary *mapped = map_get_pointer(
		by_id, hash_bytes(entry->id.bytes, BUILD_ID_MAX, (u32)entry->machine));
	bool in_kernel = entry->cpumode == PERF_RECORD_MISC_KERNEL ||
			 entry->cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
	enum binary_kind kind = !strcmp(entry->path, "[vdso]") ? BINARY_VDSO
				: in_kernel                    ? BINARY_MODULE
							       : BINARY_FILE;

	return mapped
		       ?: machines_binary(machines, &(struct binary_key){ kind, entry->machine,
									  entry->path, entry->id });
}

static void match_binaries(struct inventory *inventory)
{
	struct machines *machines = inventory->pipeline->machines;
	bool has_table = inventory->items.len;
	AUTO(map_free) struct map by_id = { 0 };

	vec_foreach(each, &machines->binaries->all) {
		struct binary *binary = *each;
		struct build_id_entry entry = build_ids_entry(binary);
		bool sampled = build_ids_was_sampled(&inventory->build_ids, binary);
		struct map_entry *twin = map_entry(
			&by_id, hash_bytes(entry.id.bytes, BUILD_ID_MAX, (u32)entry.machine));

		twin->pointer = !twin->pointer || sampled ? binary : twin->pointer;
		if (binary->key.kind > BINARY_MODULE || (binary->id_from_table && has_table))
			continue;
		if ((sampled || (!has_table && entry.id.size && binary->key.kind != BINARY_FILE &&
				 binary->key.kind != BINARY_MODULE)) &&
		    build_ids_is_new(&inventory->build_ids, &entry))
			vec_push(&inventory->items, (struct inventory_item){ entry, binary });
	}
	vec_foreach(item, &inventory->items) {
		item->binary = item->binary ?: binary_for(machines, &by_id, &item->entry);
		item->sampled = build_ids_was_sampled(&inventory->build_ids, item->binary);
	}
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
	vec_sort(&inventory->items, compare_machines);
	return NULL;
}

void inventory_free(struct inventory *inventory)
{
	vec_free(&inventory->items);
	build_ids_free(&inventory->build_ids);
	pipeline_drop(&inventory->pipeline);
}
