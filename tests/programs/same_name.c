/*
 * same_name FIRST SECOND: loads the two libraries in turn, many times, through one path that it
 * deletes at once. They tend to get the same inode and address. via_first() calls only the first.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "burn.h"

static volatile int calls;

FRAME static void via_first(void (*entry)(void))
{
	entry();
	calls++;
}

FRAME static void via_second(void (*entry)(void))
{
	entry();
	calls--;
}

static void *load_copy(const char *path)
{
	int from = open(path, O_RDONLY), to = open("copy.so", O_WRONLY | O_CREAT, 0700);

	if (sendfile(to, from, NULL, 1 << 24) < 0)
		abort();
	close(from);
	close(to);

	void *library = dlopen("./copy.so", RTLD_NOW);

	unlink("copy.so");
	return library;
}

int main(int argc, char **argv)
{
	for (int turn = 0; turn < 300; turn++) {
		void *library = load_copy(argv[1 + turn % 2]);

		(turn % 2 ? via_second : via_first)(dlsym(library, "entry"));
		dlclose(library);
	}
	return 0;
}
