#include "tests/fuzz/support.h"

#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/log.h"

struct search_options fuzz_search;
FILE *fuzz_sink;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *scratch = getenv("MPROF_FUZZ_SCRATCH");

	if (!scratch)
		exit(log_error(error_new("set MPROF_FUZZ_SCRATCH to an empty directory")));
	fuzz_search =
		(struct search_options){ .cache = scratch, .symfs = scratch, .offline = true };
	fuzz_sink = fopen("/dev/null", "w");
	log_set_level(LOG_QUIET);
	setenv("MPROF_THREADS", "1", true);
	return 0;
}

/* It leaks the tokens of a format that it cannot parse. */
const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier,cert-*) */
{
	return "leak:libtraceevent";
}

const char *fuzz_file(const u8 *data, size_t size)
{
	static char path[32];
	static int fd = -1;

	fd_drop(&fd);
	fd = memfd_create("input", MFD_CLOEXEC);
	if (!file_write(fd, data, size))
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}
