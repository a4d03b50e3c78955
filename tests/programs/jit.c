/*
 * jit map|dump|fork: calls grind() through code made at run time, which has a frame pointer and no
 * CFI. It is called first_jitted, then second_jitted: at a new address in a map, the same in a
 * dump. With fork, a child inherits the first and makes the second.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "jit_code.h"

FRAME static void grind(void)
{
	BURN(120);
}

static FILE *open_dump(void)
{
	uint32_t header[10] = { 0x4A695444, 1, sizeof(header), 0, 0, getpid() };
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	FILE *dump = fopen(path, "w+");

	fwrite(header, sizeof(header), 1, dump);
	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(1);
	return dump;
}

static void dump_load(FILE *dump, const char *name, const char *at, int index)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	uint64_t record[] = { (56 + strlen(name) + 1 + sizeof(code)) << 32,
			      now.tv_sec * 1000000000ULL + now.tv_nsec,
			      getpid(),
			      (uintptr_t)at,
			      (uintptr_t)at,
			      sizeof(code),
			      index };

	fwrite(record, sizeof(record), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(code, sizeof(code), 1, dump);
}

FRAME static void call(const char *at)
{
	((void (*)(void (*)(void)))at)(grind);
}

FRAME int main(int argc, char **argv)
{
	static const char *const names[] = { "first_jitted", "second_jitted" };
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *kind = argc > 1 ? argv[1] : "map";
	int use_dump = !strcmp(kind, "dump"), forks = !strcmp(kind, "fork");
	FILE *out = use_dump ? open_dump() : open_map();

	for (int i = 0; i < 2; i++) {
		char *at = page + (use_dump ? 0 : 64 * i);

		if (forks && i && fork()) {
			fprintf(out, "%lx %zx only_in_parent\n", (unsigned long)at, sizeof(code));
			return wait(NULL) < 0;
		}
		out = forks && i ? open_map() : out;
		memcpy(at, code, sizeof(code));
		__builtin___clear_cache(at, at + sizeof(code));
		if (use_dump)
			dump_load(out, names[i], at, i);
		else
			fprintf(out, "%lx %zx %s\n", (unsigned long)at, sizeof(code), names[i]);
		fflush(out);
		if (!forks)
			call(at);
	}
	for (int i = 0; forks && i < 2; i++)
		call(page + 64 * i);
	printf("%d\n", getpid());
	return 0;
}
