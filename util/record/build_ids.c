#include "util/record/build_ids.h"

#include "util/binary/kernel.h"
#include "util/binary/live.h"
#include "util/binary/locate.h"
#include "util/symbols/jit_file.h"

enum {
	SAMPLED = 1,
	CONSIDERED = 2 /* by build_ids_collect() */
};

static u8 *state_of(struct build_ids *build_ids, const struct binary *binary)
{
	vec_extend_to(&build_ids->states, binary->index + 1);
	return &build_ids->states.items[binary->index];
}

bool build_ids_was_sampled(const struct build_ids *build_ids, const struct binary *binary)
{
	return binary->index < build_ids->states.len &&
	       build_ids->states.items[binary->index] & SAMPLED;
}

static void note_binary(struct build_ids *build_ids, struct binary *binary)
{
	if (build_ids_was_sampled(build_ids, binary))
		return;
	*state_of(build_ids, binary) |= SAMPLED;
	vec_push(&build_ids->news, binary);
	if (build_ids->cacher)
		cacher_add(build_ids->cacher, binary);
	if (binary->forked_from)
		note_binary(build_ids,
			    build_ids->machines->binaries->all.items[binary->forked_from->index]);
}

/* Returns the mapping that it lies in, or an empty one. */
static struct mapping note_address(struct build_ids *build_ids, const struct item *item,
				   u64 address, bool in_kernel)
{
	const struct mapping *mapping = item_find(item, address, in_kernel);
	struct binary *jit_dump = item->thread->process->jit_dump;

	if (!mapping)
		return (struct mapping){ 0 };
	if (!build_ids_was_sampled(build_ids, mapping->binary))
		note_binary(build_ids, mapping->binary);
	if (jit_dump && binary_is_jit(mapping->binary))
		note_binary(build_ids, jit_dump);
	return *mapping;
}

void build_ids_note_sample(struct build_ids *build_ids, const struct item *item)
{
	const struct chain chain = item->sample.chain;
	bool in_kernel = sample_in_kernel(&item->sample);
	struct mapping noted = note_address(build_ids, item, item->sample.ip, in_kernel);

	for (size_t i = 0; i < chain.len; i++) {
		u64 address = chain.entries[i];

		if (chain_is_marker(address))
			in_kernel = address == (u64)PERF_CONTEXT_KERNEL;
		else if (!mapping_holds(&noted, address))
			noted = note_address(build_ids, item, address, in_kernel);
	}
}

bool build_ids_is_new(struct build_ids *build_ids, const struct build_id_entry *entry)
{
	u64 place = hash_text(entry->path, (u32)entry->machine);

	return set_add(&build_ids->listed, hash_bytes(entry->id.bytes, BUILD_ID_MAX, place));
}

static u16 cpumode_of(const struct binary *binary)
{
	if (binary_in_kernel(binary))
		return binary_in_guest(binary) ? PERF_RECORD_MISC_GUEST_KERNEL
					       : PERF_RECORD_MISC_KERNEL;
	return binary_in_guest(binary) ? PERF_RECORD_MISC_GUEST_USER : PERF_RECORD_MISC_USER;
}

struct build_id_entry build_ids_entry(const struct binary *binary)
{
	return (struct build_id_entry){ binary->key.machine, cpumode_of(binary), *binary_id(binary),
					(char *)binary->key.path };
}

/* For a recording whose mappings have no ids, from files that can be shown to be the same. */
static void learn_id(struct binary *binary)
{
	struct binaries *set = binary->set;

	if (binary_is_jit(binary)) {
		if (set->live)
			live_cache_result(set, jit_file_keep(binary));
	} else if (!binary_is_kernel(binary)) {
		locate_nearby(binary, NEED_CODE);
	} else if (binary_in_guest(binary) || binaries_from_this_kernel(set)) {
		struct kernel_files files =
			kernel_files_of(&set->options, binary->key.machine, &binary->arena);

		binary_learn_id(binary, kernel_build_id(files.root, NULL));
	}
}

static bool belongs_in_table(const struct build_ids *build_ids, const struct binary *binary,
			     bool final)
{
	if (binary_is_jit(binary) && !final)
		return false; /* its id is made from its finished contents */
	return binary_traits(binary)->always_listed || binary_in_guest(binary) ||
	       build_ids_was_sampled(build_ids, binary);
}

static void consider(struct build_ids *build_ids, struct binary *binary, bool final,
		     build_id_entry_vec *entries)
{
	if (*state_of(build_ids, binary) & CONSIDERED ||
	    !belongs_in_table(build_ids, binary, final))
		return;
	*state_of(build_ids, binary) |= CONSIDERED;
	if (!binary_cache_id(binary)->size)
		learn_id(binary);

	struct build_id_entry entry = build_ids_entry(binary);

	if (entry.id.size && build_ids_is_new(build_ids, &entry))
		vec_push(entries, entry);
}

void build_ids_collect(struct build_ids *build_ids, bool final, build_id_entry_vec *entries)
{
	if (!EXCHANGE(build_ids->has_collected, true) || final)
		vec_foreach(machine, &build_ids->machines->all)
			vec_foreach(binary, &(*machine)->binaries)
				consider(build_ids, *binary, final, entries);
	vec_foreach(binary, &build_ids->news)
		if (!binary_is_python(*binary))
			consider(build_ids, *binary, final, entries);
	build_ids->news.len = 0;
}

void build_ids_free(struct build_ids *build_ids)
{
	vec_free(&build_ids->states);
	vec_free(&build_ids->news);
	map_free(&build_ids->listed);
}
