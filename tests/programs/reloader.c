/*
 * reloader FIRST SECOND: after a line on stdin, loads and unloads one library thousands of times,
 * and then loads the other at the same address. After one more line it runs that. It echoes each
 * step.
 */
#include <dlfcn.h>
#include <stdio.h>

#include "burn.h"

static void *load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		abort();
	return library;
}

static void await_line(void)
{
	puts("");
	fflush(stdout);
	getchar();
}

static FRAME void run_second(void *library)
{
	for (int i = 0; i < 4; i++)
		((void (*)(void))dlsym(library, "entry"))();
}

int main(int argc, char **argv)
{
	await_line();
	for (int i = 0; i < 4000; i++)
		dlclose(load(argv[1]));

	void *second = load(argv[2]);

	await_line();
	run_second(second);
	return 0;
}
