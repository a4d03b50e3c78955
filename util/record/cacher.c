#include "util/record/cacher.h"

#include <sys/mman.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/base/threads.h"
#include "util/binary/cache_limit.h"
#include "util/binary/content_hash.h"
#include "util/binary/identity.h"
#include "util/binary/live.h"
#include "util/binary/locate.h"
#include "util/symbols/elf_symbols.h"
#include "util/symbols/kallsyms.h"

/* A copy of an image or, if it has none, of the kernel's symbols. */
struct job {
	struct cache_copy copy;
	struct kallsyms_copy symbols;
	const struct binary *owner; /* of the image */
};

struct cacher {
	struct binaries *set;
	struct cache_claims claims;
	pthread_t copier;
	bool copier_runs;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	VEC(struct job) jobs; /* those that are not done; the first may be under way */
	bool no_more_jobs;
};

struct cacher *cacher_new(struct binaries *set, bool may_get_names)
{
	struct cacher *cacher =
		NEW(struct cacher, set, cache_claims_new(set->options.cache, !may_get_names),
		    .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER);

	set->claims = &cacher->claims;
	return cacher;
}

static bool await_job(struct cacher *cacher, struct job *job)
{
	pthread_mutex_lock(&cacher->lock);
	while (!cacher->jobs.len && !cacher->no_more_jobs)
		pthread_cond_wait(&cacher->changed, &cacher->lock);

	bool found = cacher->jobs.len;

	if (found)
		*job = cacher->jobs.items[0];
	pthread_mutex_unlock(&cacher->lock);
	return found;
}

static void end_job(struct cacher *cacher)
{
	pthread_mutex_lock(&cacher->lock);
	memmove(cacher->jobs.items, cacher->jobs.items + 1,
		--cacher->jobs.len * sizeof(struct job));
	pthread_mutex_unlock(&cacher->lock);
}

/*
 * The original may be overwritten while the recording goes on, so the copy is mapped in its place.
 * The bytes are the same, and the unwinder can go on reading them meanwhile.
 */
static void map_copy_instead(const struct cache_copy *copy, int fd)
{
	const struct image *image = copy->image;
	bool is_at_risk = !image->unpacked.len && !path_is_packaged(copy->entry.path);

	if (is_at_risk && mmap((void *)image->bytes, image->size, PROT_READ,
			       MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED)
		log_verbose("%s: cannot map its copy", copy->entry.path);
}

static struct error *do_job(const char *cache, struct job *job)
{
	AUTO_CLOSE int fd = -1;

	if (!job->copy.image)
		return kallsyms_make_copy(cache, &job->symbols);

	struct error *err = cache_store_image(cache, &job->copy, &fd);

	if (fd >= 0)
		map_copy_instead(&job->copy, fd);
	return err;
}

static void run_copier(void *context)
{
	struct cacher *cacher = context;

	assert_thread(THREAD_COPIER);
	for (struct job job; await_job(cacher, &job); end_job(cacher))
		live_cache_result(cacher->set, do_job(cacher->set->options.cache, &job));
}

/* The main thread must stay free to open binaries, which may be deleted at any moment. */
static struct error *add_job(struct cacher *cacher, struct job job)
{
	if (!cacher->copier_runs)
		TRY(thread_start(&cacher->copier, THREAD_COPIER, run_copier, cacher));
	cacher->copier_runs = true;
	pthread_mutex_lock(&cacher->lock);
	vec_push(&cacher->jobs, job);
	pthread_cond_signal(&cacher->changed);
	pthread_mutex_unlock(&cacher->lock);
	return NULL;
}

static struct error *copy_image(struct cacher *cacher, const struct binary *binary,
				const struct image *image)
{
	struct cache_copy copy = { { *binary_cache_id(binary), binary->key.path },
				   image,
				   .since = binary->known.mapped_at };

	if (image->is_rebuilt || cache_has_copy(cacher->set->options.cache, &copy.entry.id, image))
		return NULL;
	return add_job(cacher, (struct job){ copy, .owner = binary });
}

/* What reports will need of a binary. */
static struct error *copy_files(struct cacher *cacher, struct binary *binary)
{
	const struct image *code =
		binary_is_kernel(binary) ? NULL : locate_nearby(binary, NEED_CODE);
	struct kallsyms_copy symbols;

	if (code)
		TRY(copy_image(cacher, binary, code));
	if (binary_in_kernel(binary) && !(code && elf_layout_is_known(code)) &&
	    kallsyms_plan_copy(binary, &symbols))
		TRY(add_job(cacher, (struct job){ .symbols = symbols }));
	if (!code || code->has_dwarf)
		return NULL;

	/* A debug file beside the binary goes with the next build; a package's stays. */
	const struct image *debug = locate_nearby(binary, NEED_DWARF);

	if (debug && !debug->has_code && !starts_with(debug->path, "/usr/lib/debug/"))
		return copy_image(cacher, binary, debug);
	return NULL;
}

void cacher_add(struct cacher *cacher, struct binary *binary)
{
	const struct search_options *options = &cacher->set->options;
	const struct build_id *id = binary_cache_id(binary);

	if (!id->size)
		return;
	if (options->keep_in_cache) {
		live_cache_result(cacher->set, cache_claim(&cacher->claims, id));
		live_cache_result(cacher->set, copy_files(cacher, binary));
	} else if (cache_has(options->cache, id, "")) {
		error_free(cache_claim(&cacher->claims, id));
	}
}

bool cacher_has_copied(struct cacher *cacher, struct binary *binary)
{
	const struct search_options *options = &cacher->set->options;
	const struct image *code = search_found(binary, NEED_CODE);
	bool is_pending = false;

	if (!options->keep_in_cache || cacher->set->cache_failed || !code || code->is_rebuilt)
		return false;
	pthread_mutex_lock(&cacher->lock);
	vec_foreach(job, &cacher->jobs)
		is_pending |= job->owner == binary;
	pthread_mutex_unlock(&cacher->lock);
	return !is_pending && cache_has_copy(options->cache, binary_cache_id(binary), code);
}

void cacher_finish_copies(struct cacher *cacher)
{
	if (!cacher->copier_runs)
		return;
	pthread_mutex_lock(&cacher->lock);
	cacher->no_more_jobs = true;
	pthread_cond_signal(&cacher->changed);
	pthread_mutex_unlock(&cacher->lock);
	pthread_join(cacher->copier, NULL);
	cacher->copier_runs = false;
}

void cacher_finish(struct cacher *cacher, bool has_names)
{
	const struct search_options *options = &cacher->set->options;
	u64 limit;

	if (has_names)
		cache_release(&cacher->claims);
	if (!options->keep_in_cache)
		return;

	struct error *err = cache_read_limit(&limit);

	if (err)
		log_warning(err);
	else
		cache_trim(options->cache, limit);
}

void cacher_free(struct cacher *cacher)
{
	cacher_finish_copies(cacher);
	cacher->set->claims = NULL;
	vec_free(&cacher->claims.ids);
	vec_free(&cacher->jobs);
	free(cacher);
}
