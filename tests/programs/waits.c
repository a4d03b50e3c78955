/* Sleeps 600 ms in nap() and works 200 ms, while a thread in forever() never wakes. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "burn.h"

static long wall_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

FRAME static void *forever(void *unused)
{
	pause();
	return NULL;
}

FRAME static void nap(void)
{
	usleep(600000);
}

FRAME static void work(void)
{
	BURN(200);
}

/* Prints how long the nap really took. With an argument, it then stays. */
FRAME int main(int argc, char **argv)
{
	pthread_t thread;

	pthread_create(&thread, NULL, forever, NULL);
	long start = wall_nanoseconds();

	nap();
	long napped = wall_nanoseconds() - start;

	work();
	printf("%ld\n", napped);
	fflush(stdout);
	return argc > 1 ? pause() : 0;
}
