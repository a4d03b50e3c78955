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
