#include "tests/unit/unit.h"

#include "util/base/build_id.h"
#include "util/base/cursor.h"
#include "util/base/text.h"

TEST(map_agrees_with_an_array)
{
	enum {
		KEYS = 300
	};
	AUTO(map_free) struct map map = { 0 };
	u64 model[KEYS] = { 0 };
	size_t len = 0;

	for (int step = 0; step < 100000; step++) {
		u64 key = random_below(KEYS), value = random_below(3);

		len += !!value - !!model[key];
		model[key] = value;
		if (value)
			map_entry(&map, key << 40)->value = value;
		else
			map_remove(&map, key << 40);
		key = random_below(KEYS);
		assert_int_equal(map_get(&map, key << 40), model[key]);
		assert_int_equal(map.len, len);
	}
}

TEST(sort_by_key_is_ordered_and_stable)
{
	struct pair {
		u64 position, key;
	};

	for (int round = 0; round < 200; round++) {
		AUTO_VEC VEC(struct pair) pairs = { 0 };
		u64 mask = random_below(~0ULL) & random_below(~0ULL) << random_below(64), sum = 0;

		for (u64 i = 0, count = random_below(round % 2 ? 500 : 60); i < count; sum += i++)
			vec_push(&pairs, (struct pair){ i, random_below(~0ULL) & mask });
		vec_sort_by_key(&pairs, key);
		vec_foreach(pair, &pairs) {
			sum -= pair->position;
			if (pair > pairs.items)
				assert_true(pair[-1].key < pair->key ||
					    (pair[-1].key == pair->key &&
					     pair[-1].position < pair->position));
		}
		assert_int_equal(sum, 0);
	}
}

TEST(cursor_stops_at_the_end)
{
	struct cursor in = cursor_over("\1\0\0\0abc", 7);

	assert_int_equal(cursor_u32(&in), 1);
	assert_false(in.overrun);
	assert_string_equal(cursor_string(&in), "");
	assert_true(in.overrun);
	in = cursor_over("12345678", 8);
	assert_null(cursor_take_array(&in, BIT(61) + 1, 8));
}

TEST(safe_text_has_no_control_characters)
{
	AUTO(arena_free) struct arena arena = { 0 };

	assert_string_equal(text_intern_safe(&arena, "a\033[2J\n"), "a\\x1b[2J\\x0a");
	assert_string_equal(text_intern_safe(&arena, "gr\xc3\xbcn \xe6\x97\xa5"),
			    "gr\xc3\xbcn \xe6\x97\xa5");
	assert_string_equal(text_intern_safe(&arena, "\xc2\x9b\xff\xe6\x97"),
			    "\\xc2\\x9b\\xff\\xe6\\x97");
	assert_ptr_equal(arena_intern(&arena, "same"), text_intern_safe(&arena, "same"));
}

TEST(numbers_are_read_as_people_type_them)
{
	AUTO_VEC u32_vec list = { 0 };
	u64 value;

	assert_true(text_to_u64(" 0X1f\r\n", &value) && value == 31);
	assert_true(text_to_u64("010", &value) && value == 10);
	assert_false(text_to_u64("-1", &value) || text_to_u64("1k", &value) ||
		     text_to_u64("", &value));
	assert_false(text_to_u64("99999999999999999999", &value));
	assert_true(text_to_numbers("7, 1-3", &list));
	assert_memory_equal(list.items, ((u32[]){ 7, 1, 2, 3 }), 4 * sizeof(u32));
	assert_false(text_to_numbers("3-1", &list));
}

TEST(build_ids_keep_their_leading_zeros)
{
	struct build_id id, padded;

	assert_true(build_id_parse("0x000A0b00", &id));
	assert_string_equal(build_id_hex(&id).text, "000a0b00");
	padded = build_id_from(id.bytes, BUILD_ID_MAX);
	assert_true(build_id_equal(&id, &padded));
	assert_false(build_id_equal(&(struct build_id){ 0 }, &(struct build_id){ 0 }));
}
