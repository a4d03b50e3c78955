#include "tests/unit/unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/record/node_logs.h"

/* A process outside mprof's pid namespace is recorded as 0. */
TEST(only_the_logs_of_recorded_processes_are_removed)
{
	static const char *const names[] = { "isolate-0x1-7-v8.log", "isolate-0x1-8-v8.log",
					     "notes" };
	static const char *const maps[] = { "/tmp/perf-0.map", "/tmp/perf-7.map" };
	AUTO(binaries_drop)
	struct binaries *set = binaries_new(&(struct search_options){ 0 }, NULL);
	AUTO_CLOSE int before = open(".", O_PATH);
	char directory[] = "/tmp/mprof-unit-XXXXXX";

	assert_non_null(mkdtemp(directory));
	assert_int_equal(chdir(directory), 0);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		close(creat(names[i], 0600));
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		binaries_intern(set, &(struct binary_key){ BINARY_JIT_MAP, HOST_PID, maps[i] });
	node_logs_remove(set, 0);
	assert_int_equal(unlink(names[0]), -1);
	assert_int_equal(unlink(names[1]), 0);
	assert_int_equal(unlink(names[2]), 0);
	assert_int_equal(fchdir(before), 0);
	assert_int_equal(rmdir(directory), 0);
}
