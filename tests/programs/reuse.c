/*
 * reuse MODE: puts twenty functions at one address, one after another, and names each in a perf
 * map. The even ones call even(), and the odd ones odd(). The map is flushed after each line
 * ("prompt"), after the first ("once"), or whenever stdio's buffer is full of long lines
 * ("buffered"). With "rewritten", each line replaces the last.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"
#include "jit_code.h"

FRAME static void even(void)
{
	BURN(30);
}

FRAME static void odd(void)
{
	BURN(30);
}

FRAME int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "prompt";
	FILE *map = open_map();
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int padding = strcmp(mode, "buffered") ? 0 : 1000;

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	for (int i = 0; i < 20; i++) {
		if (!strcmp(mode, "rewritten"))
			map = freopen(NULL, "w", map);
		fprintf(map, "%lx %zx gen%d%*s\n", (unsigned long)page, sizeof(code), i, padding,
			"");
		if (!strcmp(mode, "prompt") || !strcmp(mode, "rewritten") ||
		    (!strcmp(mode, "once") && !i))
			fflush(map);
		((void (*)(void (*)(void)))page)(i % 2 ? odd : even);
	}
	return 0;
}
