/*
 * crowd STANDING [BIRTHS]: starts that many threads, and says "ready". Its youngest thread then
 * starts up to BIRTHS more, one by one, until SIGUSR1 comes. Then each thread, and a new child
 * process, calls touch() once. Prints how many did.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum {
	MOST = 4096
};

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t threads[MOST];
static long started, births;
static sigset_t go;

/* Takes exactly one page fault. */
FRAME static void touch(volatile char *page)
{
	*page = 1;
}

static void *wait_and_touch(void *unused)
{
	pthread_rwlock_rdlock(&gate);
	touch(mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	return NULL;
}

static void start_thread(void)
{
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	if (started == MOST || pthread_create(&threads[started++], &small, wait_and_touch, NULL))
		abort();
}

static void *give_birth(void *unused)
{
	puts("ready");
	fflush(stdout);
	while (sigtimedwait(&go, NULL,
			    &(struct timespec){ .tv_nsec = births ? 500000 : 100000000 }) < 0) {
		if (births) {
			births--;
			start_thread();
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t youngest;

	births = argument_or(argc - 1, argv + 1, 0);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	pthread_rwlock_wrlock(&gate);
	while (started < argument_or(argc, argv, 1))
		start_thread();
	pthread_create(&youngest, NULL, give_birth, NULL);
	pthread_join(youngest, NULL);
	pthread_rwlock_unlock(&gate);
	for (long i = 0; i < started; i++)
		pthread_join(threads[i], NULL);
	if (!fork())
		_exit(!!wait_and_touch(NULL));
	wait(NULL);
	printf("%ld\n", started + 1);
	return 0;
}
