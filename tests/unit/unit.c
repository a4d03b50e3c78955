/* unit-tests [NAME]: runs one test or all of them. --list prints their names. */
#include "tests/unit/unit.h"

#include <stdio.h>

#include "util/base/map.h"
#include "util/base/vec.h"

static VEC(struct CMUnitTest) tests;
static u64 random_state;

u64 random_below(u64 limit)
{
	return hash_u64(hash_u64(++random_state)) % limit;
}

static int reseed(void **state)
{
	random_state = 0;
	return 0;
}

void unit_register(const char *name, CMUnitTestFunction function)
{
	vec_push(&tests,
		 (struct CMUnitTest){ .name = name, .test_func = function, .setup_func = reseed });
}

void assert_no_error(struct error *err)
{
	assert_string_equal(err ? err->message : "", "");
}

void assert_error_says(struct error *err, const char *text)
{
	AUTO_FREE char *said = xasprintf("%s\n%s", err ? err->message : "(no error)",
					 err && err->hint ? err->hint : "");

	error_free(err);
	assert_string_equal(strstr(said, text) ? text : said, text);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "--list")) {
		vec_foreach(test, &tests)
			puts(test->name);
		return 0;
	}
	cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("unit", tests.items, tests.len, NULL, NULL) != 0;
}
