#include "tests/unit/unit.h"

#include "util/symbols/perf_map.h"

/* The earliest that the second of two lines counts as in use, if it was seen at second 5. */
static u64 earliest_use_if_run_until(u64 ran_until)
{
	static const char text[] = "1000 10 old\n1000 10 new\n";
	struct map_batch batches[] = { { strlen(text) / 2, 0, NSEC_PER_SEC },
				       { strlen(text), 4 * NSEC_PER_SEC, 5 * NSEC_PER_SEC } };
	AUTO(arena_free) struct arena names = { 0 };
	AUTO(perf_map_free) struct perf_map map = { 0 };
	AUTO_VEC jit_load_vec loads = { 0 };

	perf_map_parse(&map, cursor_over(text, strlen(text)), &names);
	perf_map_place(&map, &(map_batch_vec){ batches, ARRAY_SIZE(batches) }, ran_until, &loads);
	assert_int_equal(loads.len, 4);
	return loads.items[2].time;
}

TEST(a_line_that_an_exit_may_have_flushed_is_as_old_as_the_batch_before)
{
	assert_int_equal(earliest_use_if_run_until(6 * NSEC_PER_SEC), 4 * NSEC_PER_SEC);
	assert_int_equal(earliest_use_if_run_until(5 * NSEC_PER_SEC), NSEC_PER_SEC);
}

/* Lines of random, overlapping ranges, in batches of ten. Both maps get them, and one forgets. */
TEST(forgetting_replaced_lines_changes_no_name_that_can_still_be_asked_for)
{
	enum {
		BATCHES = 3000,
		SPACE = 2000
	};
	struct perf_map maps[2] = { 0 }, *whole = &maps[0], *pruned = &maps[1];
	struct arena names[2] = { 0 };
	jit_load_vec loads[2] = { 0 };
	AUTO_VEC map_batch_vec batches = { 0 };
	u64 offsets[SPACE + 64] = { 0 }, size = 0, seed = 1;
	size_t used = 0;

	for (u64 batch = 0; batch < BATCHES; batch++) {
		AUTO_VEC struct buffer text = { 0 };

		for (int line = 0; line < 10; line++) {
			seed = hash_u64(seed + 1);
			buffer_printf(&text, "%llx %llx f%llx\n", seed % SPACE, (seed >> 58) + 1,
				      seed);
		}
		size += text.len;
		vec_push(&batches, (struct map_batch){ size, 2 * batch, 2 * batch + 1 });
		for (int i = 0; i < 2; i++) {
			perf_map_parse(&maps[i], cursor_over(text.items, text.len), &names[i]);
			perf_map_place(&maps[i], &batches, UINT64_MAX, &loads[i]);
		}
		/* The latest batch is used only in part. */
		for (; used < loads[1].len - batch % 20; used++) {
			const struct jit_load *load = &loads[1].items[used];

			for (u32 i = 0; i < load->size; i++)
				offsets[load->address + i] = load->offset + i;
		}

		size_t forgotten = perf_map_forget(pruned, &loads[1], used, &names[1]);

		used -= forgotten;
		for (size_t address = 0; forgotten && address < SPACE; address++) {
			struct symbol right, found;

			assert_true(perf_map_find(whole, offsets[address], &names[0], &right));
			assert_true(perf_map_find(pruned, offsets[address], &names[1], &found));
			assert_string_equal(found.name, right.name);
		}
	}
	assert_true(pruned->lines.len < whole->lines.len / 4);
	for (int i = 0; i < 2; i++) {
		perf_map_free(&maps[i]);
		arena_free(&names[i]);
		vec_free(&loads[i]);
	}
}
