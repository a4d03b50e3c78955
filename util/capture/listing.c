#include "util/capture/listing.h"

#include "util/binary/jit.h"
#include "util/binary/kernel.h"
#include "util/binary/live.h"
#include "util/binary/locate.h"

enum {
	SAMPLED = 1,
	CONSIDERED = 2
};

static u8 *state_of(struct listing *listing, const struct binary *binary)
{
	vec_extend_to(&listing->states, binary->index + 1);
	return &listing->states.items[binary->index];
}

bool listing_was_sampled(const struct listing *listing, const struct binary *binary)
{
	return binary->index < listing->states.len &&
	       listing->states.items[binary->index] & SAMPLED;
}

static void note_binary(struct listing *listing, struct binary *binary)
{
	if (listing_was_sampled(listing, binary))
		return;
	*state_of(listing, binary) |= SAMPLED;
	listing->has_news = true;
	if (!binary_is_jit(binary))
		live_keep(binary);
	else if (binary->forked_from)
		note_binary(listing,
			    listing->machines->binaries->all.items[binary->forked_from->index]);
}

/* Returns the mapping that it lies in, or an empty one. */
static struct mapping note_address(struct listing *listing, const struct item *item, u64 address,
				   bool in_kernel)
{
	const struct mapping *mapping = item_find(item, address, in_kernel);
	struct binary *jit_dump = item->thread->process->jit_dump;

	if (!mapping)
		return (struct mapping){ 0 };
	if (!listing_was_sampled(listing, mapping->binary))
		note_binary(listing, mapping->binary);
	if (jit_dump && binary_is_jit(mapping->binary))
		note_binary(listing, jit_dump);
	return *mapping;
}

void listing_note_sample(struct listing *listing, const struct item *item)
{
	const struct chain chain = item->sample.chain;
	bool in_kernel = sample_in_kernel(&item->sample);
	struct mapping noted = note_address(listing, item, item->sample.ip, in_kernel);

	for (size_t i = 0; i < chain.len; i++) {
		u64 address = chain.entries[i];

		if (chain_is_marker(address))
			in_kernel = address == (u64)PERF_CONTEXT_KERNEL;
		else if (!mapping_holds(&noted, address))
			noted = note_address(listing, item, address, in_kernel);
	}
}

bool listing_is_new(struct listing *listing, const struct build_id_entry *entry)
{
	u64 place = hash_bytes(entry->path, strlen(entry->path), (u32)entry->machine);
	struct map_entry *seen =
		map_entry(&listing->listed, hash_bytes(entry->id.bytes, BUILD_ID_MAX, place));

	return !EXCHANGE(seen->value, true);
}

struct build_id_entry listing_entry(const struct binary *binary)
{
	static const u16 cpumodes[2][2] = { { PERF_RECORD_MISC_USER, PERF_RECORD_MISC_KERNEL },
					    { PERF_RECORD_MISC_GUEST_USER,
					      PERF_RECORD_MISC_GUEST_KERNEL } };
	const struct binary_key *key = &binary->key;

	return (struct build_id_entry){
		key->machine, cpumodes[key->machine != HOST_PID][binary_in_kernel(binary)], key->id,
		(char *)key->path
	};
}

/* For a recording whose mappings have no ids, from files that can be shown to be the same. */
static void learn_id(struct binary *binary)
{
	if (binary_is_jit(binary)) {
		if (binary->set->live)
			live_cache_result(binary->set, jit_keep(binary));
	} else if (binary->key.kind != BINARY_KERNEL) {
		locate_nearby(binary, NEED_CODE);
	} else if (binary->key.machine != HOST_PID || binaries_from_this_kernel(binary->set)) {
		binary->key.id = kernel_build_id(
			kernel_files_of(&binary->set->options, binary->key.machine, &binary->arena)
				.root,
			NULL);
		binary->id_from_table = true;
	}
}

static bool belongs_in_table(const struct listing *listing, const struct binary *binary, bool final)
{
	enum binary_kind kind = binary->key.kind;

	if (binary_is_jit(binary) && !final)
		return false; /* its id is made from its finished contents */
	return kind == BINARY_KERNEL || kind == BINARY_VDSO || binary->key.machine != HOST_PID ||
	       listing_was_sampled(listing, binary);
}

void listing_collect(struct listing *listing, bool final, build_id_entry_vec *entries)
{
	listing->has_news = false;
	vec_foreach(machine, &listing->machines->all) {
		vec_foreach(each, &(*machine)->binaries) {
			struct binary *binary = *each;

			if (*state_of(listing, binary) & CONSIDERED ||
			    !belongs_in_table(listing, binary, final))
				continue;
			*state_of(listing, binary) |= CONSIDERED;
			if (!binary->key.id.size)
				learn_id(binary);

			struct build_id_entry entry = listing_entry(binary);

			if (entry.id.size && listing_is_new(listing, &entry))
				vec_push(entries, entry);
		}
	}
}

void listing_free(struct listing *listing)
{
	vec_free(&listing->states);
	map_free(&listing->listed);
}
