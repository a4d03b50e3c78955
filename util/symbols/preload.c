#include "util/symbols/preload.h"

#include "util/base/parallel.h"
#include "util/base/threads.h"
#include "util/symbols/jit.h"
#include "util/symbols/symbols.h"

enum loan_state {
	WAITING,
	LOADING,
	LOADED,
	TAKEN_BACK
};

/* A binary that has been lent to the preloader. */
struct loan {
	struct binary *binary;
	u64 offset;
	enum loan_state state;

	/* As at first. The search for a binary's files may give it an id, or take one away. */
	struct binary_facts known;
};

struct preload {
	struct header *header; /* a copy for the set to go by, as the reader may add to its own */
	bool with_dwarf;
	struct map by_binary;
	pthread_t thread;

	pthread_mutex_t lock; /* over what follows, and each loan's state */
	pthread_cond_t changed;
	VEC(struct loan *) queue;
	bool stopping;
};

static void load(const struct preload *preload, const struct loan *loan)
{
	struct binary *binary = loan->binary;
	AUTO_VEC source_frame_vec frames = { 0 };

	assert_thread(THREAD_PRELOADER);
	/* A lookup would follow `forked_from`, which the reader may yet set. */
	if (binary_is_jit(binary)) {
		jit_read(binary);
		return;
	}
	symbols_resolve(binary, loan->offset,
			(struct frame_detail){ .inlines = preload->with_dwarf }, &frames);
}

static void serve(void *argument)
{
	struct preload *preload = argument;

	pthread_mutex_lock(&preload->lock);
	for (size_t next = 0; !preload->stopping;) {
		if (next == preload->queue.len) {
			pthread_cond_wait(&preload->changed, &preload->lock);
			continue;
		}

		struct loan *loan = preload->queue.items[next++];

		if (loan->state != WAITING)
			continue;
		loan->state = LOADING;
		pthread_mutex_unlock(&preload->lock);
		load(preload, loan);
		pthread_mutex_lock(&preload->lock);
		loan->state = LOADED;
		pthread_cond_broadcast(&preload->changed);
	}
	pthread_mutex_unlock(&preload->lock);
}

void preload_start(struct binaries *set, bool with_dwarf)
{
	if (parallel_width() < 2)
		return;

	AUTO_FREE struct preload *preload =
		NEW(struct preload, .with_dwarf = with_dwarf, .lock = PTHREAD_MUTEX_INITIALIZER,
		    .changed = PTHREAD_COND_INITIALIZER);
	AUTO(error_drop)
	struct error *err = thread_start(&preload->thread, THREAD_PRELOADER, serve, preload);

	/* Without it, the binaries are only opened later. */
	if (err)
		return;
	preload->header = header_clone(set->header);
	set->header = preload->header;
	set->withdraw = preload_withdraw;
	set->preload = TAKE(preload);
}

void preload_request(struct preload *preload, struct binary *binary, u64 offset)
{
	/* The reader needs a jitdump to place code, and a recording's own names replace a map. */
	bool is_left_alone =
		binary_is_jitdump(binary) || (binary_is_jit(binary) && binary->recorded);

	if (is_left_alone || map_get(&preload->by_binary, binary->index))
		return;

	struct loan *loan = NEW(struct loan, binary, offset, WAITING, binary->known);

	map_entry(&preload->by_binary, binary->index)->pointer = loan;
	pthread_mutex_lock(&preload->lock);
	vec_push(&preload->queue, loan);
	pthread_cond_broadcast(&preload->changed);
	pthread_mutex_unlock(&preload->lock);
}

/* Gives the binary's loan if the preloader has opened it since, and else NULL. */
static const struct loan *take_back(struct preload *preload, const struct binary *binary)
{
	struct loan *loan = map_get_pointer(&preload->by_binary, binary->index);

	if (!loan)
		return NULL;
	pthread_mutex_lock(&preload->lock);
	while (loan->state == LOADING)
		pthread_cond_wait(&preload->changed, &preload->lock);

	bool loaded = loan->state == LOADED;

	loan->state = TAKEN_BACK;
	pthread_mutex_unlock(&preload->lock);
	return loaded ? loan : NULL;
}

void preload_claim(struct preload *preload, const struct binary *binary)
{
	take_back(preload, binary);
}

void preload_withdraw(struct preload *preload, struct binary *binary)
{
	const struct loan *loan = take_back(preload, binary);

	if (!loan)
		return;
	binary_close(binary);
	binary->known = loan->known;
}

void preload_stop(struct binaries *set)
{
	AUTO_FREE struct preload *preload = TAKE(set->preload);

	if (!preload)
		return;
	pthread_mutex_lock(&preload->lock);
	preload->stopping = true;
	pthread_cond_broadcast(&preload->changed);
	pthread_mutex_unlock(&preload->lock);
	pthread_join(preload->thread, NULL);
	vec_foreach(loan, &preload->queue) {
		preload_withdraw(preload, (*loan)->binary);
		free(*loan);
	}
	vec_free(&preload->queue);
	map_free(&preload->by_binary);
	set->header = set->source_header;
	header_free(preload->header);
}
