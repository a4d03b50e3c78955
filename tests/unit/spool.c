#include "tests/unit/unit.h"

#include "util/base/map.h"
#include "util/base/spool.h"

TEST(a_spool_holds_what_a_buffer_would)
{
	AUTO(spool_free) struct spool spool = { 0 };
	AUTO_VEC struct buffer model = { 0 };

	for (u64 step = 1; step < 500; step++) {
		AUTO_VEC struct buffer part = { 0 };
		u64 random = hash_u64(step);
		size_t start = model.len;

		buffer_fill(&model, (char)step, random % 20000 + 1);
		spool_add(&spool, model.items + start, model.len - start);
		if (step % 7 == 0)
			spool_flush(&spool);
		if (step % 5 == 0) {
			model.len -= (random >> 16) % MIN(model.len, 50000);
			spool_cut(&spool, model.len);
		}

		size_t until = model.len - (random >> 32) % model.len, from = (random >> 8) % until;

		spool_read(&spool, from, until, &part);
		assert_int_equal(part.len, until - from);
		assert_memory_equal(part.items, model.items + from, part.len);
	}
}
