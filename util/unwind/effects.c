#include "util/unwind/effects.h"

#include <pthread.h>

#include "util/base/map.h"

enum {
	SLOTS = 4096,
	SIZE_GUESSES = 1 << 16,
	TELLING_BYTES = 3 /* that nearly always settle an instruction's size */
};

struct known_effect {
	const struct arch *arch;
	u64 bytes, address;
	struct stack_effect effect;
};

/* Each is by a hash of bytes, and holds the latest that had the hash. */
struct effect_cache {
	u8 sizes[SIZE_GUESSES];
	struct known_effect known[SLOTS];
};

static pthread_key_t cache_key;

static void make_key(void)
{
	pthread_key_create(&cache_key, free);
}

static struct effect_cache *cache_of_thread(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_key);

	struct effect_cache *cache = pthread_getspecific(cache_key);

	if (!cache) {
		cache = xcalloc(1, sizeof(*cache));
		pthread_setspecific(cache_key, cache);
	}
	return cache;
}

static u64 first_bytes(struct code code, size_t count)
{
	u64 word = *(const unaligned_u64 *)code.bytes;

	return count < sizeof(word) ? word & (BIT(8 * count) - 1) : word;
}

/* No instruction is the start of another, so one whose bytes all match is the right one. */
static bool recall(const struct known_effect *known, const struct arch *arch, struct code code,
		   struct stack_effect *out)
{
	if (known->arch != arch || known->bytes != first_bytes(code, known->effect.size))
		return false;
	*out = known->effect;
	if (out->target)
		out->target += code.address - known->address;
	if (out->callee)
		out->callee += code.address - known->address;
	return true;
}

bool effect_of(const struct arch *arch, struct code code, struct stack_effect *out)
{
	if (code.size < sizeof(u64))
		return arch->stack_effect(code, out);

	struct effect_cache *cache = cache_of_thread();
	u8 *size = &cache->sizes[hash_u64(first_bytes(code, TELLING_BYTES)) % SIZE_GUESSES];

	if (recall(&cache->known[hash_u64(first_bytes(code, *size)) % SLOTS], arch, code, out))
		return true;
	if (!arch->stack_effect(code, out))
		return false;
	*size = out->size;

	u64 bytes = first_bytes(code, *size);

	if (*size <= sizeof(bytes))
		cache->known[hash_u64(bytes) % SLOTS] =
			(struct known_effect){ arch, bytes, code.address, *out };
	return true;
}
