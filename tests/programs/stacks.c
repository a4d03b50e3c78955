/* stacks KIND: spends 200 ms in grind(), under a stack that is hard to unwind in that way. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"

FRAME static void grind(void)
{
	BURN(200);
}

FRAME static void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		grind();
}

FRAME static void deep(void)
{
	descend(300);
}

FRAME static void bottomless(void)
{
	descend(20000);
}

FRAME static void roomy(void)
{
	volatile char room[100000];

	room[0] = 1;
	grind();
	room[1] = room[0];
}

FRAME static void realigned(void)
{
	volatile char aligned[64] __attribute__((aligned(256)));
	volatile char *sized = alloca(getpid() % 7 + 16);

	aligned[0] = sized[0] = 1;
	grind();
	aligned[1] = aligned[0];
}

FRAME static void on_signal(int number)
{
	grind();
}

FRAME static void signalled(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	raise(SIGUSR1);
}

FRAME static void *worker(void *unused)
{
	pthread_setname_np(pthread_self(), "job 7; busy");
	grind();
	pthread_setname_np(pthread_self(), "done");
	return NULL;
}

FRAME static void threaded(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
}

FRAME static void forked(void)
{
	if (!fork())
		grind();
	wait(NULL);
}

FRAME static void coroutine(void)
{
	grind();
}

FRAME static void switched(void)
{
	static char stack[1 << 16];
	ucontext_t here, there;

	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	there.uc_link = &here;
	makecontext(&there, coroutine, 0);
	swapcontext(&here, &there);
}

FRAME static void libc_leaf(void)
{
	static char text[1 << 20];
	size_t (*volatile measure)(const char *) = strlen;

	memset(text, 'x', sizeof(text) - 1);
	for (long end = cpu_milliseconds() + 200; cpu_milliseconds() < end;)
		for (int i = 0; i < 20; i++)
			measure(text);
}

FRAME static void vdso(void)
{
	struct timespec now;

	for (long end = cpu_milliseconds() + 200; cpu_milliseconds() < end;)
		for (int i = 0; i < 20000; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

FRAME static void syscalls(void)
{
	for (long end = cpu_milliseconds() + 200; cpu_milliseconds() < end;)
		munmap(mmap(NULL, 1 << 22, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
			    -1, 0),
		       1 << 22);
}

FRAME static void unlinked(void)
{
	char path[4096] = { 0 };

	if (readlink("/proc/self/exe", path, sizeof(path) - 1) > 0)
		unlink(path);
	grind();
}

FRAME int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} kinds[] = {
		{ "deep", deep },           { "bottomless", bottomless }, { "roomy", roomy },
		{ "realigned", realigned }, { "signalled", signalled },   { "threaded", threaded },
		{ "forked", forked },       { "libc_leaf", libc_leaf },   { "vdso", vdso },
		{ "syscalls", syscalls },   { "unlinked", unlinked },     { "switched", switched },
	};

	for (int i = 1; i < argc; i++)
		for (size_t kind = 0; kind < sizeof(kinds) / sizeof(kinds[0]); kind++)
			if (!strcmp(argv[i], kinds[kind].name))
				kinds[kind].run();
	return 0;
}
