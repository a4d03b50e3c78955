/*
 * ping_pong MILLISECONDS: two threads on one CPU hand a byte back and forth for that much CPU time
 * each, beside one that computes. Prints the nanoseconds that each name used.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "burn.h"

static int ends[2];
static long budget;

static void print_time(const char *name)
{
	printf("%s %ld\n", name, cpu_milliseconds() * 1000000);
}

static void *ping(void *unused)
{
	char byte = 0;

	prctl(PR_SET_NAME, "ping");
	while (cpu_milliseconds() < budget)
		if (write(ends[0], &byte, 1) != 1 || read(ends[0], &byte, 1) != 1)
			abort();
	close(ends[0]);
	print_time("ping");
	return NULL;
}

static void *pong(void *unused)
{
	char byte;

	prctl(PR_SET_NAME, "pong");
	while (read(ends[1], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1)
		;
	print_time("pong");
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];
	cpu_set_t one_cpu;

	budget = argument_or(argc, argv, 300);
	CPU_ZERO(&one_cpu);
	CPU_SET(sched_getcpu(), &one_cpu);
	if (sched_setaffinity(0, sizeof(one_cpu), &one_cpu) ||
	    socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		abort();
	pthread_create(&threads[0], NULL, ping, NULL);
	pthread_create(&threads[1], NULL, pong, NULL);
	prctl(PR_SET_NAME, "compute");
	BURN(budget);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	print_time("compute");
	return 0;
}
