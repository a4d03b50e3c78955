/*
 * Runs x86-64 code that it has made: gen_top calls gen_bare, which calls gen_framed, which calls
 * gen_leaf. Each byte of input starts the next phase: a rest, the same with a larger frame in
 * gen_leaf, and the end.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

enum {
	SLOT = 32,
	LEAF_AT = 3 * SLOT
};

/* Each calls the next slot. */
static const struct {
	const char *name;
	char code[SLOT];
} functions[] = {
	/* push %rbp; mov %rsp,%rbp; 1: call; dec %rdi; jnz 1b; pop %rbp; ret */
	{ "gen_top", "\x55\x48\x89\xe5\xe8\x17\0\0\0\x48\xff\xcf\x75\xf6\x5d\xc3" },
	/* push %rax; call; pop %rax; ret */
	{ "gen_bare", "\x50\xe8\x1a\0\0\0\x58\xc3" },
	/* push %rbp; mov %rsp,%rbp; call; leave; ret */
	{ "gen_framed", "\x55\x48\x89\xe5\xe8\x17\0\0\0\xc9\xc3" },
	/* sub $8,%rsp; imul %eax,%eax, twice; add $8,%rsp; ret */
	{ "gen_leaf", "\x48\x83\xec\x08\x0f\xaf\xc0\x0f\xaf\xc0\x48\x83\xc4\x08\xc3" },
};

FRAME static void before_change(void (*top)(long turns))
{
	while (read(0, &(char){ 0 }, 1) < 0)
		top(100000);
}

FRAME static void resting(void)
{
	while (read(0, &(char){ 0 }, 1) < 0)
		BURN(1);
}

FRAME static void after_change(void (*top)(long turns))
{
	while (read(0, &(char){ 0 }, 1) < 0)
		top(100000);
}

FRAME int main(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "we");

	for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++) {
		memcpy(code + i * SLOT, functions[i].code, SLOT);
		fprintf(map, "%lx %x %s\n", (long)(code + i * SLOT), SLOT, functions[i].name);
	}
	fclose(map);
	fcntl(0, F_SETFL, O_NONBLOCK);
	before_change((void (*)(long))code);
	resting();
	code[LEAF_AT + 3] = code[LEAF_AT + 13] = 24;
	after_change((void (*)(long))code);
	return 0;
}
