#include "util/profile/pools.h"

#include "util/base/text.h"

#define DIGITS "0123456789"

/* A hash that is equal for the members of a pool. */
static u64 shape_of(const struct origin *origin)
{
	const char *name = origin->comm;
	u64 shape = hash_text(origin->command ?: "", 0);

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

/* `pools` has their names, by shape. */
static void add_members(struct map *pools, const struct profile *profile, struct arena *strings)
{
	for (size_t i = 1; i < profile->origins.len; i++) {
		const struct origin *origin = &profile->origins.items[i];
		struct map_entry *pool = map_entry(pools, shape_of(origin));

		pool->pointer = (void *)merge(strings, pool->pointer ?: origin->comm, origin->comm);
	}
}

void pools_name(struct profile *profile, const struct profile *other)
{
	AUTO(map_free) struct map pools = { 0 };
	struct origin *origins = profile->origins.items;

	add_members(&pools, profile, &profile->strings);
	if (other)
		add_members(&pools, other, &profile->strings);
	for (size_t i = 1; i < profile->origins.len; i++)
		origins[i].pool = map_get_pointer(&pools, shape_of(&origins[i]));
}
