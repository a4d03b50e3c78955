/* The syntax of probe expressions, and matching the names and paths in them. */
#include "tests/unit/unit.h"
#include "util/base/text.h"
#include "util/probe/name_match.h"
#include "util/probe/syntax.h"

static const char *describe_point(struct arena *arena, const struct probe_point *point)
{
	return arena_printf(arena, "%s|%s|+%llu|%d-%d%s", point->function ?: "", point->file ?: "",
			    point->offset, point->line, MIN(point->last_line, 9999),
			    point->returns ? "|return" : "");
}

TEST(probe_points_parse)
{
	static const char *const cases[][2] = {
		{ " vfs_read\t", "vfs_read||+0|0-0" },
		{ "f+0X1f", "f||+31|0-0" },
		{ "f:12", "f||+0|12-12" },
		{ "f%RETURN", "f||+0|0-0|return" },
		{ "f.isra.0", "f.isra.0||+0|0-0" },
		{ "fs/open.c:7", "|fs/open.c|+0|7-7" },
		{ "c++/vector.h:7", "|c++/vector.h|+0|7-7" },
		{ "show@proc/base.c:3", "show|proc/base.c|+0|3-3" },
		{ "g:e=ns::type::method:2", "ns::type::method||+0|2-2" },
		{ "big::operator+=", "big::operator+=||+0|0-0" },
	};
	AUTO(arena_free) struct arena arena = { 0 };
	struct probe_spec spec;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_no_error(probe_parse(cases[i][0], &arena, &spec));
		assert_string_equal(describe_point(&arena, &spec.point), cases[i][1]);
	}
}

TEST(probe_ranges_parse)
{
	static const char *const cases[][2] = {
		{ "f", "f||+0|0-9999" },
		{ "f:2-5", "f||+0|2-5" },
		{ "a-b.c:10+3", "|a-b.c|+0|10-12" },
		{ "a.c", "|a.c|+0|0-9999" },
	};
	AUTO(arena_free) struct arena arena = { 0 };
	struct probe_point point;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_no_error(probe_parse_range(cases[i][0], &arena, &point));
		assert_string_equal(describe_point(&arena, &point), cases[i][1]);
	}
	assert_error_says(probe_parse_range("f:5-2", &arena, &point), "no lines");
}

TEST(probe_arguments_parse)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct probe_spec spec;

	assert_no_error(
		probe_parse("g:e=f%return n=a->b.c[-2]:U32 $retval +8(%sp):x8[4]", &arena, &spec));
	assert_string_equal(spec.group, "g");
	assert_string_equal(spec.event, "e");
	assert_int_equal(spec.argument_count, 3);

	const struct probe_argument *first = spec.arguments;

	assert_string_equal(first->name, "n");
	assert_string_equal(first->variable, "a");
	assert_string_equal(first->cast, "u32");
	assert_int_equal(first->step_count, 3);
	assert_string_equal(first->steps[1].member, "c");
	assert_int_equal(first->steps[2].index, -2);
	assert_int_equal(first[1].kind, ARGUMENT_RETVAL);
	assert_int_equal(first[2].kind, ARGUMENT_RAW);
	assert_true(probe_needs_dwarf(&spec));
	assert_no_error(probe_parse("f%return $retval:s32 %ax", &arena, &spec));
	assert_false(probe_needs_dwarf(&spec));
}

TEST(bad_probes_are_refused_with_the_cause)
{
	static const char *const cases[][2] = {
		{ " ", "empty" },
		{ "e=", "names no function" },
		{ "f:x", "not a line number" },
		{ "f:99999999999", "not a line number" },
		{ "f+", "not an offset" },
		{ "f:1%return", "only one of" },
		{ "f%ret", "unknown suffix" },
		{ "1e=f", "cannot be the name of an event" },
		{ "f a->", "cannot understand" },
		{ "f a[1", "cannot understand" },
		{ "f a[-]", "cannot understand" },
		{ "f *p", "cannot understand" },
		{ "f x=", "cannot understand" },
		{ "f %ax#", "cannot understand" },
		{ "f a:u24", "unknown type" },
		{ "f a:", "unknown type" },
		{ "f $retval", "needs a return probe" },
		{ "f x=$params", "neither a name" },
		{ "f x=a x=b", "two arguments are named" },
	};
	AUTO(arena_free) struct arena arena = { 0 };
	struct probe_spec spec;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_error_says(probe_parse(cases[i][0], &arena, &spec), cases[i][1]);
}

/* Whatever parses must be spelt by its parts, and whatever is made a name must parse as one. */
TEST(random_probes_parse_consistently)
{
	static const char *const tokens[] = { "a",   "b2", "->", ".",  "[",  "]",   "1",
					      "[3]", "=",  ":",  "u8", " ",  "$",   "%",
					      "+",   "-",  "@",  "::", "\n", "\xff" };
	size_t with_steps = 0;

	for (int round = 0; round < 20000; round++) {
		AUTO(arena_free) struct arena arena = { 0 };
		const char *text = random_below(2) ? "f a" : "";
		struct probe_spec spec;

		for (u64 count = random_below(6); count; count--)
			text = arena_printf(&arena, "%s%s", text,
					    tokens[random_below(ARRAY_SIZE(tokens))]);
		assert_no_error(
			probe_parse(arena_printf(&arena, "%s=f", probe_name_from(&arena, text, 8)),
				    &arena, &spec));
		error_free(probe_parse_range(text, &arena, &spec.point));

		AUTO(error_drop) struct error *err = probe_parse(text, &arena, &spec);

		for (size_t i = 0; !err && i < spec.argument_count; i++) {
			const struct probe_argument *argument = &spec.arguments[i];
			const char *rest = argument->expression + strlen(argument->variable);

			assert_null(strpbrk(argument->expression, " \n#"));
			for (size_t step = 0; step < argument->step_count; step++)
				assert_non_null(
					rest = strstr(rest, argument->steps[step].member ?: "["));
			with_steps += argument->step_count > 0;
		}
	}
	assert_true(with_steps > 50);
}

TEST(source_paths_match_by_whole_components)
{
	assert_true(source_path_matches("/src/fs/open.c", "fs/open.c"));
	assert_true(source_path_matches("/src/fs/open.c", "./open.c"));
	assert_true(source_path_matches("fs/open.c", "/home/me/linux/fs/open.c"));
	assert_false(source_path_matches("/src/fs/reopen.c", "open.c"));
	assert_false(source_path_matches("/src/fs/open.c", "net/open.c"));
}
