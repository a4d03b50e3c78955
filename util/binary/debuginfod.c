#include "util/binary/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>

#include "util/base/log.h"
#include "util/base/text.h"

enum {
	DEFAULT_TIMEOUT_SECONDS = 10
};

/* It brings 31 libraries with it, so it is loaded on first use. */
static struct {
	pthread_mutex_t lock;
	debuginfod_client *client;
	__typeof__(&debuginfod_find_debuginfo) find_debuginfo, find_executable;
	const char *unusable;

	const char *activity;
	long received;
	u64 patience, deadline;
} library = { .lock = PTHREAD_MUTEX_INITIALIZER };

bool debuginfod_is_configured(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls && urls[strspn(urls, " ")];
}

/* The library would wait 90 seconds, three times, for each file. */
static int on_progress(debuginfod_client *client, long done, long total)
{
	u64 now = clock_now(CLOCK_MONOTONIC);

	log_progress(library.activity, MAX(done, 0), MAX(total, 0));
	if (total > 0 && EXCHANGE(library.received, done) != done)
		library.deadline = now + library.patience;
	if (now > library.deadline)
		library.unusable =
			"the server timed out (DEBUGINFOD_TIMEOUT sets the seconds to wait)";
	return now > library.deadline;
}

static void load(void)
{
	const char *setting = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	u64 seconds;

	if (handle)
		library.client =
			((__typeof__(&debuginfod_begin))dlsym(handle, "debuginfod_begin"))();
	if (!library.client) {
		library.unusable = "libdebuginfod is not installed";
		return;
	}
	((__typeof__(&debuginfod_set_progressfn))dlsym(handle, "debuginfod_set_progressfn"))(
		library.client, on_progress);
	library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
	library.find_executable = dlsym(handle, "debuginfod_find_executable");
	if (!setting || !text_to_u64(setting, &seconds) || !seconds)
		seconds = DEFAULT_TIMEOUT_SECONDS;
	library.patience = MIN(seconds, UINT32_MAX) * NSEC_PER_SEC;
}

static struct error *fetch(const struct build_id *id, const char *name, bool debug, char **path)
{
	AUTO_FREE char *activity =
		xasprintf("Downloading %s%s", debug ? "debug data for " : "", name);
	int result = 0;

	if (!library.client && !library.unusable)
		load();
	if (!library.unusable) {
		library.activity = activity;
		library.deadline = clock_now(CLOCK_MONOTONIC) + library.patience;
		result = (debug ? library.find_debuginfo : library.find_executable)(
			library.client, id->bytes, id->size, path);
		log_progress_end();
		fd_drop(&result);
		if (result >= 0)
			return NULL;
	}
	return error_new("debuginfod: %s", library.unusable
						   ?: result == -ENOENT ? "no server has it"
									: strerror(-result));
}

struct error *debuginfod_fetch(const struct build_id *id, const char *name, bool debug, char **path)
{
	pthread_mutex_lock(&library.lock);
	struct error *err = fetch(id, name, debug, path);
	pthread_mutex_unlock(&library.lock);
	return err;
}
