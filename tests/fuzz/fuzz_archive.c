/* Archives, into a scratch cache. */
#include <fcntl.h>

#include "tests/fuzz/support.h"
#include "util/binary/cache.h"
#include "util/record/archive.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_CLOSE int fd = open(fuzz_file(data, size), O_RDONLY | O_CLOEXEC);
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC cache_entry_vec entries = { 0 };
	size_t count = 0;

	error_free(archive_unpack(fd, "input", fuzz_search.cache, &count));
	if (count)
		cache_list(fuzz_search.cache, &arena, &entries);
	vec_foreach(entry, &entries)
		error_free(cache_remove(fuzz_search.cache, &entry->id));
	return 0;
}
