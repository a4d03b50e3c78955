/* Goes through the phases that its arguments name, and prints the wall-clock time of each. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held;
static int requests[2], replies[2];
static volatile int is_spinning;

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

FRAME static void nap(void)
{
	for (int i = 0; i < 3; i++)
		usleep(100000);
}

/* It makes few system calls, whose time an ordinary user could not sample. */
FRAME static void compute(void)
{
	for (long end = cpu_milliseconds() + 150; cpu_milliseconds() < end;)
		for (volatile int turn = 0; turn < 1000000; turn = turn + 1)
			;
}

FRAME static void *hold(void *unused)
{
	pthread_mutex_lock(&lock);
	sem_post(&is_held);
	usleep(300000);
	pthread_mutex_unlock(&lock);
	return NULL;
}

FRAME static void start_holder(void)
{
	pthread_t holder;

	sem_init(&is_held, 0, 0);
	pthread_create(&holder, NULL, hold, NULL);
	sem_wait(&is_held);
}

FRAME static void contend(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

FRAME static void *spin(void *unused)
{
	while (is_spinning)
		;
	return NULL;
}

/* On one CPU, the timer's interrupts land on the other thread. */
FRAME static void nap_beside_spinner(void)
{
	pthread_t spinner;

	is_spinning = 1;
	pthread_create(&spinner, NULL, spin, NULL);
	for (int i = 0; i < 60; i++)
		usleep(2000);
	is_spinning = 0;
}

/* A request is for so many microseconds of work. */
FRAME static void *serve(void *unused)
{
	prctl(PR_SET_NAME, "server");
	for (unsigned char work; read(requests[0], &work, 1) == 1;) {
		for (long end = now() + work * 1000L; now() < end;)
			;
		if (write(replies[1], &work, 1) != 1)
			break;
	}
	return NULL;
}

INLINED long call(unsigned char work)
{
	long start = now();

	if (write(requests[1], &work, 1) != 1 || read(replies[0], &work, 1) != 1)
		exit(1);
	return now() - start;
}

FRAME static long quick_call(void)
{
	return call(70);
}

FRAME static long slow_call(void)
{
	return call(110);
}

/* Far more waits than can each have a stack, for at least 360 ms. */
FRAME static void chatter(void)
{
	long quick = 0, slow = 0;
	pthread_t server;

	if (pipe(requests) || pipe(replies))
		exit(1);
	pthread_create(&server, NULL, serve, NULL);
	for (int i = 0; i < 2000; i++) {
		quick += quick_call();
		slow += slow_call();
	}
	printf("quick_call %ld\nslow_call %ld\n", quick, slow);
}

FRAME static void *forever(void *unused)
{
	pause();
	return NULL;
}

FRAME static void start_idler(void)
{
	pthread_t idler;

	pthread_create(&idler, NULL, forever, NULL);
}

/* From here on, an ordinary user may not trace it. */
FRAME static void hide(void)
{
	prctl(PR_SET_DUMPABLE, 0);
}

FRAME static void await_line(void)
{
	puts("awaiting 0");
	fflush(stdout);
	getchar();
}

FRAME int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} phases[] = { { "nap", nap },
		       { "compute", compute },
		       { "start_holder", start_holder },
		       { "contend", contend },
		       { "start_idler", start_idler },
		       { "nap_beside_spinner", nap_beside_spinner },
		       { "chatter", chatter },
		       { "hide", hide },
		       { "await_line", await_line } };

	for (int i = 1; i < argc; i++)
		for (size_t j = 0; j < sizeof(phases) / sizeof(*phases); j++) {
			long start = now();

			if (strcmp(argv[i], phases[j].name))
				continue;
			phases[j].run();
			printf("%s %ld\n", argv[i], now() - start);
		}
	return 0;
}
