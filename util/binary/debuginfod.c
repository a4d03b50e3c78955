#include "util/binary/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>

#include "util/base/log.h"

enum {
	DEFAULT_TIMEOUT_SECONDS = 10
};

/* libdebuginfod opens its cache only if there is a URL. This malformed one fails at once. */
#define NO_SERVER "http://["

typedef __typeof__(&debuginfod_find_debuginfo) find_function;

/* It brings 31 libraries with it, so it is loaded on first use. */
static struct {
	pthread_mutex_t lock;
	debuginfod_client *client;
	find_function find_debuginfo, find_executable;

	const char *activity;
	long received;
	u64 patience, deadline;
	bool timed_out;
} library = { .lock = PTHREAD_MUTEX_INITIALIZER };

bool debuginfod_is_configured(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls && urls[strspn(urls, " ")];
}

const char *debuginfod_advice(void)
{
	return debuginfod_is_configured() ? "" : ", or set " DEBUGINFOD_URLS_ENV_VAR;
}

/* Gives up once nothing has come for a while. The library would wait 90 seconds, three times. */
static int on_progress(debuginfod_client *client, long done, long total)
{
	u64 now = clock_now(CLOCK_MONOTONIC);

	log_progress(library.activity, MAX(done, 0), MAX(total, 0));
	if (total > 0 && done != library.received) {
		library.received = done;
		library.deadline = now + library.patience;
	}
	library.timed_out |= now > library.deadline;
	return now > library.deadline;
}

/* To the library, zero or less means no limit. */
static u64 timeout_seconds(void)
{
	const char *setting = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR) ?: "";
	char *end;
	long seconds = strtol(setting, &end, 10);

	if (end == setting)
		return DEFAULT_TIMEOUT_SECONDS;
	return seconds > 0 ? MIN(seconds, INT32_MAX) : INT32_MAX;
}

static bool load(void)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);

	if (handle)
		library.client =
			((__typeof__(&debuginfod_begin))dlsym(handle, "debuginfod_begin"))();
	if (!library.client)
		return false;
	((__typeof__(&debuginfod_set_progressfn))dlsym(handle, "debuginfod_set_progressfn"))(
		library.client, on_progress);
	library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
	library.find_executable = dlsym(handle, "debuginfod_find_executable");
	library.patience = timeout_seconds() * NSEC_PER_SEC;
	return true;
}

static struct error *fetch(const struct build_id *id, const char *name, bool debug, char **path)
{
	AUTO_FREE char *activity =
		xasprintf("Downloading %s%s", debug ? "debug data for " : "", name);

	if (!library.client && !load())
		return error_new("libdebuginfod is not installed");
	/* One wait is enough. After it, only what is in the library's cache is found. */
	if (library.timed_out)
		setenv(DEBUGINFOD_URLS_ENV_VAR, NO_SERVER, true);
	library.activity = activity;
	library.deadline = clock_now(CLOCK_MONOTONIC) + library.patience;

	find_function find = debug ? library.find_debuginfo : library.find_executable;
	AUTO_CLOSE int result = find(library.client, id->bytes, id->size, path);

	log_progress_end();
	if (result >= 0)
		return NULL;
	library.timed_out |= result == -ETIME;
	if (library.timed_out)
		return error_new(
			"the server timed out; DEBUGINFOD_TIMEOUT sets the seconds to wait");
	return error_new("%s", result == -ENOENT ? "no server has it" : strerror(-result));
}

struct error *debuginfod_fetch(const struct build_id *id, const char *name, bool debug, char **path)
{
	pthread_mutex_lock(&library.lock);
	struct error *err = fetch(id, name, debug, path);
	pthread_mutex_unlock(&library.lock);
	return err;
}
