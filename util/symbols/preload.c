#include "util/symbols/preload.h"

#include <pthread.h>

#include "util/base/parallel.h"
#include "util/dwarf/debuginfo.h"
#include "util/symbols/jit.h"
#include "util/symbols/symbols.h"

enum progress {
	WAITING,
	LOADING,
	LOADED,
	TAKEN_BACK
};

struct request {
	struct binary *binary;
	u64 offset;
	enum progress progress;

	/* As they were at first. The search for a binary's files may give or take an id. */
	struct build_id id;
	bool id_from_table;
};

struct preload {
	struct header *header; /* a copy for the set to go by, as the reader may add to its own */
	bool with_dwarf;
	struct map by_binary;
	pthread_t thread;

	pthread_mutex_t lock; /* over what follows, and each request's progress */
	pthread_cond_t changed;
	VEC(struct request *) queue;
	bool stopping;
};

static void load(const struct preload *preload, const struct request *request)
{
	struct binary *binary = request->binary;
	AUTO_VEC source_frame_vec frames = { 0 };

	/* A lookup would follow `forked_from`, which the reader may yet set. */
	if (binary_is_jit(binary)) {
		jit_read(binary);
		return;
	}
	symbols_find(binary, request->offset);
	if (preload->with_dwarf)
		debuginfo_frames(binary, request->offset, false, &frames);
}

static void *serve(void *argument)
{
	struct preload *preload = argument;

	pthread_mutex_lock(&preload->lock);
	for (size_t next = 0; !preload->stopping;) {
		struct request *request =
			next < preload->queue.len ? preload->queue.items[next++] : NULL;

		if (!request) {
			pthread_cond_wait(&preload->changed, &preload->lock);
		} else if (request->progress == WAITING) {
			request->progress = LOADING;
			pthread_mutex_unlock(&preload->lock);
			load(preload, request);
			pthread_mutex_lock(&preload->lock);
			request->progress = LOADED;
			pthread_cond_broadcast(&preload->changed);
		}
	}
	pthread_mutex_unlock(&preload->lock);
	return NULL;
}

void preload_start(struct binaries *set, bool with_dwarf)
{
	AUTO_FREE struct preload *preload =
		NEW(struct preload, .with_dwarf = with_dwarf, .lock = PTHREAD_MUTEX_INITIALIZER,
		    .changed = PTHREAD_COND_INITIALIZER);

	if (parallel_width() < 2 || pthread_create(&preload->thread, NULL, serve, preload))
		return;
	preload->header = header_clone(set->header);
	preload->header->written_at = set->header->written_at;
	preload->header->owner = set->header->owner;
	set->header = preload->header;
	set->preload = TAKE(preload);
}

void preload_request(struct preload *preload, struct binary *binary, u64 offset)
{
	if (binary->key.kind == BINARY_JIT_DUMP)
		return;

	struct map_entry *entry = map_entry(&preload->by_binary, binary->index);

	if (entry->pointer)
		return;
	entry->pointer =
		NEW(struct request, binary, offset, WAITING, binary->key.id, binary->id_from_table);
	pthread_mutex_lock(&preload->lock);
	vec_push(&preload->queue, entry->pointer);
	pthread_cond_broadcast(&preload->changed);
	pthread_mutex_unlock(&preload->lock);
}

/* Gives the binary's request if the preloader has opened it since, and else NULL. */
static const struct request *take_back(struct preload *preload, const struct binary *binary)
{
	struct request *request = map_get_pointer(&preload->by_binary, binary->index);

	if (!request)
		return NULL;
	pthread_mutex_lock(&preload->lock);
	while (request->progress == LOADING)
		pthread_cond_wait(&preload->changed, &preload->lock);

	bool loaded = EXCHANGE(request->progress, TAKEN_BACK) == LOADED;

	pthread_mutex_unlock(&preload->lock);
	return loaded ? request : NULL;
}

void preload_claim(struct preload *preload, const struct binary *binary)
{
	take_back(preload, binary);
}

void preload_withdraw(struct preload *preload, struct binary *binary)
{
	const struct request *request = take_back(preload, binary);

	if (!request)
		return;
	binary_close(binary);
	binary->key.id = request->id;
	binary->id_from_table = request->id_from_table;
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
	vec_foreach(request, &preload->queue) {
		preload_withdraw(preload, (*request)->binary);
		free(*request);
	}
	vec_free(&preload->queue);
	map_free(&preload->by_binary);
	set->header = set->source_header;
	header_free(preload->header);
}
