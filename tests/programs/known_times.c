/*
 * known_times MILLISECONDS [together]: five kinds of work that profilers get wrong, each for about
 * that much CPU time, in turn or all at once. Each kind has its own thread name. The program prints
 * the nanoseconds that each name used, by the kernel's own accounts.
 */
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum name {
	LONG_THREAD,
	SPAWNER,
	SHORT_THREAD,
	STARTER,
	TRUE,
	IN_KERNEL,
	NAMES
};

static const char *const names[] = { "long", "spawner", "short", "starter", "true", "kernel" };
static atomic_long used[NAMES];
static long budget;

static long time_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long cpu_time(void)
{
	return time_on(CLOCK_THREAD_CPUTIME_ID);
}

INLINED void spin(long nanoseconds)
{
	for (long end = cpu_time() + nanoseconds; cpu_time() < end;)
		for (volatile int turn = 0; turn < 20000; turn = turn + 1)
			;
}

static void *finish(enum name name)
{
	used[name] += cpu_time();
	return NULL;
}

static FRAME void long_work(void)
{
	prctl(PR_SET_NAME, names[LONG_THREAD]);
	spin(budget);
	finish(LONG_THREAD);
}

static FRAME void *short_work(void *length)
{
	prctl(PR_SET_NAME, names[SHORT_THREAD]);
	spin(*(long *)length);
	return NULL;
}

static void run_short_thread(long length)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, short_work, &length))
		abort();
	pthread_join(thread, NULL);
}

/* Between its children it does less than a period's work. */
static FRAME void *spawner_work(void *unused)
{
	prctl(PR_SET_NAME, names[SPAWNER]);
	while (cpu_time() < budget) {
		spin(600000);
		run_short_thread(0);
	}
	return finish(SPAWNER);
}

static FRAME void *start_threads(void *unused)
{
	prctl(PR_SET_NAME, names[STARTER]);
	for (long spent = 0; spent < budget; spent += 600000)
		run_short_thread(600000);
	return finish(STARTER);
}

static FRAME void *start_processes(void *unused)
{
	struct rusage children = { 0 };
	pid_t child;

	prctl(PR_SET_NAME, names[STARTER]);
	while (used[TRUE] < budget) {
		if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){ "true", NULL },
				environ))
			abort();
		waitpid(child, NULL, 0);
		getrusage(RUSAGE_CHILDREN, &children);
		used[TRUE] = (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000000000 +
			     (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1000;
	}
	return finish(STARTER);
}

static FRAME void *kernel_work(void *unused)
{
	static char buffer[1 << 16];
	int random = open("/dev/urandom", O_RDONLY);

	prctl(PR_SET_NAME, names[IN_KERNEL]);
	while (cpu_time() < budget)
		if (read(random, buffer, sizeof(buffer)) < 0)
			abort();
	return finish(IN_KERNEL);
}

FRAME int main(int argc, char **argv)
{
	void *(*const kinds[])(void *) = { spawner_work, start_threads, start_processes,
					   kernel_work };
	enum {
		KINDS = sizeof(kinds) / sizeof(*kinds)
	};
	int together = argc > 2 && !strcmp(argv[2], "together");
	pthread_t threads[KINDS];

	budget = argument_or(argc, argv, 400) * 1000000;
	for (int i = 0; i < KINDS; i++) {
		pthread_create(&threads[i], NULL, kinds[i], NULL);
		if (!together)
			pthread_join(threads[i], NULL);
	}
	long_work();
	for (int i = 0; together && i < KINDS; i++)
		pthread_join(threads[i], NULL);
	/* A thread cannot time its own exit, but the process's clock does. */
	long others = used[LONG_THREAD] + used[SPAWNER] + used[STARTER] + used[IN_KERNEL];

	used[SHORT_THREAD] = time_on(CLOCK_PROCESS_CPUTIME_ID) - others;
	for (int name = 0; name < NAMES; name++)
		printf("%s %ld\n", names[name], (long)used[name]);
	return 0;
}
