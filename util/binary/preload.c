#include "util/binary/preload.h"

#include <pthread.h>

#include "util/base/parallel.h"
#include "util/binary/cfi.h"
#include "util/binary/debuginfo.h"
#include "util/binary/locate.h"
#include "util/binary/symbols.h"

enum progress {
	WAITING,
	LOADING,
	LOADED,
	CLAIMED
};

struct request {
	struct binary *twin;
	struct build_id id; /* as it was then; a build-id table can take one back */
	u64 offset;
	enum progress progress;
};

struct preload {
	struct header *header; /* the twins' own, as the reader may add to its header */
	struct binaries *set;
	bool with_dwarf, stopping;

	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct request *) queue;
	struct map by_binary;
};

static void load(const struct preload *preload, const struct request *request)
{
	AUTO_VEC source_frame_vec frames = { 0 };

	symbols_find(request->twin, request->offset);
	/* A stripped file's functions come from its CFI. */
	if (request->twin->key.kind == BINARY_FILE && !locate_nearby(request->twin, NEED_SYMTAB))
		cfi_function_at(request->twin, 0);
	if (preload->with_dwarf)
		debuginfo_frames(request->twin, request->offset, false, &frames);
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

struct preload *preload_start(struct binaries *set, bool with_dwarf)
{
	AUTO_FREE struct preload *preload =
		NEW(struct preload, .with_dwarf = with_dwarf, .lock = PTHREAD_MUTEX_INITIALIZER,
		    .changed = PTHREAD_COND_INITIALIZER);

	if (parallel_width() < 2 || pthread_create(&preload->thread, NULL, serve, preload))
		return NULL;
	preload->header = header_clone(set->header);
	preload->header->owner = set->header->owner;
	preload->set = binaries_new(&set->options, preload->header);
	return set->preload = TAKE(preload);
}

void preload_request(struct preload *preload, const struct binary *binary, u64 offset)
{
	if (binary->key.kind == BINARY_JIT_DUMP || binary->forked_from)
		return;

	struct request *request =
		NEW(struct request, binary_new(preload->set, &binary->key), binary->key.id, offset);

	request->twin->name = binary->name;
	pthread_mutex_lock(&preload->lock);
	vec_push(&preload->queue, request);
	map_entry(&preload->by_binary, binary->index)->pointer = request;
	pthread_cond_broadcast(&preload->changed);
	pthread_mutex_unlock(&preload->lock);
}

void preload_claim(struct preload *preload, struct binary *binary)
{
	pthread_mutex_lock(&preload->lock);
	struct request *request = map_get_pointer(&preload->by_binary, binary->index);

	while (request && request->progress == LOADING)
		pthread_cond_wait(&preload->changed, &preload->lock);

	bool loaded = request && EXCHANGE(request->progress, CLAIMED) == LOADED;

	pthread_mutex_unlock(&preload->lock);
	if (!loaded)
		return;

	struct binary *twin = request->twin;

	/* The twin's arena lives on, for the names and tables that are in it. */
	if (!memcmp(&request->id, &binary->key.id, sizeof(request->id)) ||
	    build_id_equal(&twin->key.id, &binary->key.id)) {
		binary_close(binary);
		binary->key.id = twin->key.id;
		binary->search = TAKE(twin->search);
		binary->symbols = TAKE(twin->symbols);
		binary->debuginfo = TAKE(twin->debuginfo);
		binary->cfi = TAKE(twin->cfi);
		binary->jit = TAKE(twin->jit);
	}
	binary_close(twin);
}

void preload_free(struct preload *preload)
{
	if (!preload)
		return;
	pthread_mutex_lock(&preload->lock);
	preload->stopping = true;
	pthread_cond_broadcast(&preload->changed);
	pthread_mutex_unlock(&preload->lock);
	pthread_join(preload->thread, NULL);
	vec_foreach(request, &preload->queue) {
		binary_free((*request)->twin);
		free(*request);
	}
	vec_free(&preload->queue);
	map_free(&preload->by_binary);
	binaries_free(preload->set);
	header_free(preload->header);
	free(preload);
}
