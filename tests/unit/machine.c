#include "tests/unit/unit.h"

#include "util/base/ranges.h"
#include "util/binary/advice.h"
#include "util/machine/space.h"
#include "util/symbols/symbols.h"

enum {
	ADDRESSES = 200
};

struct model_byte {
	struct binary *binary;
	u64 offset;
};

TEST(forked_spaces_agree_with_arrays)
{
	enum {
		SPACES = 3
	};
	static struct binary binaries[3];
	struct model_byte models[SPACES][ADDRESSES] = { 0 };
	struct space *spaces[SPACES] = { 0 };

	for (int step = 0; step < 20000; step++) {
		size_t own = random_below(SPACES), parent = random_below(SPACES);
		u64 start = random_below(ADDRESSES),
		    end = start + random_below(MIN(40, ADDRESSES - start) + 1);
		struct mapping mapping = { start, end, start + random_below(2),
					   random_below(5) ? &binaries[random_below(3)] : NULL };

		if (!random_below(20)) {
			space_release(EXCHANGE(spaces[own], space_share(spaces[parent])));
			memmove(models[own], models[parent], sizeof(models[own]));
		}
		space_map(&spaces[own], mapping);
		for (u64 at = start; at < end; at++)
			models[own][at] =
				(struct model_byte){ mapping.binary, mapping_offset(&mapping, at) };

		u64 at = random_below(ADDRESSES);
		const struct mapping *found = space_find(spaces[parent], at);

		assert_ptr_equal(found ? found->binary : NULL, models[parent][at].binary);
		assert_true(!found || mapping_offset(found, at) == models[parent][at].offset);
	}
	for (size_t i = 0; i < SPACES; i++)
		space_release(spaces[i]);
}

TEST(the_highest_range_over_an_address_is_found)
{
	for (int round = 0; round < 300; round++) {
		AUTO_VEC range_vec ranges = { 0 };
		u32 highest[2 * ADDRESSES] = { 0 };

		for (u32 count = random_below(60); count--;) {
			u64 start = random_below(ADDRESSES / 8) * 8,
			    end = start + random_below(1 + random_below(ADDRESSES));
			u32 item = 1 + random_below(1000);

			ranges_add(&ranges, start, end, item);
			for (u64 at = start; at < end; at++)
				highest[at] = MAX(highest[at], item);
		}
		ranges_index(&ranges);
		for (u64 at = 0; at < ARRAY_SIZE(highest); at++)
			assert_int_equal(ranges_find(&ranges, at) ? ranges_find(&ranges, at)->item
								  : 0,
					 highest[at]);
	}
}

TEST(an_id_from_the_table_is_no_part_of_the_key)
{
	struct build_id_entry entry = { HOST_PID, PERF_RECORD_MISC_USER,
					build_id_from("12345678", 8), (char *)"/gone" };
	struct header header = { .build_ids = { &entry, 1 } };
	AUTO(binaries_drop)
	struct binaries *set = binaries_new(&(struct search_options){ 0 }, &header);
	struct binary_key key = { BINARY_FILE, HOST_PID, "/gone", .inode.number = 1 };
	struct binary *first = binaries_intern(set, &key);

	assert_true(build_id_equal(binary_id(first), &entry.id));
	assert_int_equal(first->key.id.size, 0);
	assert_ptr_equal(binaries_intern(set, &key), first);

	/* With two files at the path, the table's id may be either's. */
	key.inode.number = 2;
	assert_int_equal(binary_id(binaries_intern(set, &key))->size, 0);
	assert_int_equal(binary_id(first)->size, 0);
}

TEST(every_kind_of_binary_gives_a_frame_and_a_remedy_without_its_files)
{
	const struct search_options nowhere = { .cache = "/nonexistent", .offline = true };
	AUTO(binaries_drop) struct binaries *set = binaries_new(&nowhere, NULL);
	AUTO_VEC source_frame_vec frames = { 0 };
	const s32 guest = 1;

	for (enum binary_kind kind = BINARY_FILE; kind <= BINARY_OPAQUE; kind++) {
		struct binary *binary = binaries_intern(
			set, &(struct binary_key){ kind, guest, "/nonexistent/code" });
		struct function_extent function =
			symbols_resolve(binary, 16, (struct frame_detail){ true, true }, &frames);
		bool needs_no_file = kind == BINARY_KERNEL_SYMBOL || kind == BINARY_PYTHON ||
				     kind == BINARY_OPAQUE;

		assert_int_equal(frames.len, 1);
		assert_string_equal(frames.items[0].function, function.name);
		assert_int_equal(function.named, kind == BINARY_KERNEL_SYMBOL);
		assert_int_equal(symbols_are_available(binary), needs_no_file);
		assert_true(*binary_traits(binary)->remedy(binary));
	}
}
