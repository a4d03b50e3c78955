#include "util/profile/blocks.h"

#include "util/base/log.h"

enum {
	CHUNK = 1 << 16, /* samples that are sorted together */
	BLOCK = 256
};

struct keyed_sample {
	u64 key; /* equal for samples that can share a block */
	struct timed_sample sample;
};

typedef VEC(struct keyed_sample) keyed_vec;

static void add_to_block(struct block *block, const struct timed_sample *sample, bool is_sample)
{
	block->end++;
	block->from = MIN(block->from, sample->time - MIN(sample->period, sample->time));
	block->to = MAX(block->to, sample->time);
	weight_add(&block->weight, (struct weight){ sample->period, is_sample });
}

static void index_chunk(struct profile *profile, size_t first, keyed_vec *keyed)
{
	struct timed_sample *samples = &profile->timed_samples.items[first];

	for (size_t i = 0; i < CHUNK; i++) {
		u32 origin = profile->stacks.items[samples[i].stack].origin;
		u32 kind = origin << 1 | timed_sample_is_sample(profile, &samples[i]);

		keyed->items[i] =
			(struct keyed_sample){ pair_key(samples[i].task, kind), samples[i] };
	}
	vec_sort_by_key(keyed, key);
	for (size_t i = 0; i < CHUNK; i++) {
		const struct keyed_sample *each = &keyed->items[i];

		samples[i] = each->sample;
		if (i % BLOCK == 0 || each->key != each[-1].key)
			vec_push(&profile->blocks,
				 (struct block){ first + i, first + i, samples[i].task,
						 samples[i].stack, .from = ~0ULL });
		add_to_block(&vec_last(&profile->blocks), &samples[i], each->key & 1);
	}
}

void blocks_build(struct profile *profile)
{
	size_t chunks = profile->timed_samples.len / CHUNK;
	AUTO_VEC keyed_vec keyed = { 0 };

	vec_extend_to(&keyed, chunks ? CHUNK : 0);
	for (size_t i = 0; i < chunks; i++) {
		log_progress("Indexing samples", i, chunks);
		index_chunk(profile, i * CHUNK, &keyed);
	}
	vec_push(&profile->blocks, (struct block){ chunks * CHUNK });
	log_progress_end();
}

const struct block *blocks_next(const struct profile *profile, struct slice slice,
				const struct block *previous)
{
	static const struct block all;

	if (!profile->timed_samples.len || (previous && !previous->task))
		return NULL;
	if (!profile->blocks.len)
		return &all;

	const struct block *next = previous ? previous + 1 : profile->blocks.items;

	while (next->task && ((slice.task && next->task != slice.task) || next->to < slice.from ||
			      next->from >= slice.until))
		next++;
	return next;
}
