#include "util/base/threads.h"

#include <errno.h>
#include <signal.h>

struct thread_launch {
	enum thread_role role;
	void (*run)(void *context);
	void *context;
};

static _Thread_local enum thread_role own_role = THREAD_MAIN;

static void *run_in_role(void *argument)
{
	AUTO_FREE struct thread_launch *launch = argument;

	own_role = launch->role;
	launch->run(launch->context);
	return NULL;
}

struct error *thread_start(pthread_t *thread, enum thread_role role, void (*run)(void *context),
			   void *context)
{
	struct thread_launch *launch = NEW(struct thread_launch, role, run, context);
	sigset_t all_but_faults, mask;

	sigfillset(&all_but_faults);
	sigdelset(&all_but_faults, SIGBUS);
	sigdelset(&all_but_faults, SIGFPE);
	sigdelset(&all_but_faults, SIGSEGV);
	pthread_sigmask(SIG_BLOCK, &all_but_faults, &mask);
	errno = pthread_create(thread, NULL, run_in_role, launch);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	if (!errno)
		return NULL;

	struct error *err = error_errno("cannot start a thread");

	free(launch);
	return err;
}

enum thread_role thread_role(void)
{
	return own_role;
}
