#include "util/profile/pools.h"

#include "util/base/text.h"

#define DIGITS "0123456789"

/* A hash that is equal for names that differ only by numbers. */
static u64 shape_of(const char *name)
{
	u64 shape = 0;

	for (;;) {
		size_t text = strcspn(name, DIGITS);

		shape = hash_bytes(name, text, shape + 1);
		if (!name[text])
			return shape;
		name += text + strspn(name + text, DIGITS);
	}
}

/* The length of the number, or of the one character, that some text starts with. */
static size_t token_length(const char *text)
{
	return MAX(strspn(text, DIGITS), 1);
}

/* A pool's name, once it has taken in another of the same shape. */
static const char *merge(struct arena *strings, const char *pool, const char *name)
{
	AUTO_VEC struct buffer merged = { 0 };

	for (; *pool && *name; pool += token_length(pool), name += token_length(name)) {
		size_t length = token_length(pool);

		if (length == token_length(name) && !memcmp(pool, name, length))
			buffer_add(&merged, pool, length);
		else
			vec_push(&merged, '*');
	}
	return arena_intern(strings, buffer_text(&merged));
}

void pools_name(struct profile *profile)
{
	AUTO(map_free) struct map pools = { 0 }; /* names, by shape */
	struct origin *origins = profile->origins.items;

	for (size_t i = 1; i < profile->origins.len; i++) {
		const char *comm = origins[i].comm;
		struct map_entry *pool = map_entry(&pools, shape_of(comm));

		pool->pointer = (void *)merge(&profile->strings, pool->pointer ?: comm, comm);
	}
	for (size_t i = 1; i < profile->origins.len; i++)
		origins[i].pool = map_get_pointer(&pools, shape_of(origins[i].comm));
}
