#include "util/capture/modules.h"
#include "tests/unit/unit.h"
#include "util/format/sample.h"

#define PLACE " 4096 0 - Live 0xffffffffc0000000\n"

/* Checks the paths recorded once the list is `listed`. Returns the last one's time. */
static u64 assert_notices(struct module_tracker *tracker, const char *listed, const char *expected)
{
	struct perf_event_attr attr = { .sample_id_all = 1, .sample_type = PERF_SAMPLE_TIME };
	AUTO(header_drop) struct header *header = header_new();
	AUTO_VEC struct buffer out = { 0 };
	AUTO_VEC struct buffer paths = { 0 };
	u64 time = 0;
	FILE *list = fopen("modules", "we");

	header_add_event(header, &attr, "event");
	fputs(listed, list);
	fclose(list);
	tracker->listed_at = 0;
	tracker->stream_time = ~0ULL;
	module_tracker_check(tracker, &(struct search_options){ .guestmodules = "modules" },
			     DEFAULT_GUEST_PID, header, &out);
	for (size_t at = 0; at < out.len; at += record_at(out.items + at, NULL).size) {
		struct record record = record_at(out.items + at, NULL);
		struct mmap_record mmap;

		assert_true(mmap_record_parse(&record, &mmap));
		buffer_printf(&paths, "%s;", mmap.path);
		time = record_time(header, &record);
	}
	assert_string_equal(buffer_text(&paths), expected);
	return time;
}

/* The kernel has announced neither change yet, as when the newcomer is still starting. */
TEST(a_module_does_not_take_over_the_samples_of_the_one_that_it_replaces)
{
	AUTO(module_tracker_free) struct module_tracker tracker = { 0 };

	assert_notices(&tracker, "old" PLACE, "[old];");

	u64 replaced_at = clock_now(CLOCK_MONOTONIC);

	assert_true(assert_notices(&tracker, "new" PLACE, "unloaded module;[new];") >= replaced_at);
}

TEST(an_unloaded_module_names_no_later_code)
{
	AUTO(module_tracker_free) struct module_tracker tracker = { 0 };

	assert_notices(&tracker, "old" PLACE, "[old];");
	assert_notices(&tracker, "old" PLACE, "");
	assert_notices(&tracker, "", "unloaded module;");
}
