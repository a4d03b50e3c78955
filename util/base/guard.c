/* Survives the crash of a library that trusts its input. Whatever it had allocated is lost. */
#include "util/base/threads.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

static _Thread_local sigjmp_buf *escape;
static struct sigaction unguarded[NSIG];

static void on_fault(int number)
{
	if (escape)
		siglongjmp(*escape, 1);
	sigaction(number, &unguarded[number], NULL);
	raise(number);
}

/* With SA_NODEFER there is no signal mask to restore, so a call makes no system call. */
static void catch_faults(void)
{
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_NODEFER };

	sigaction(SIGSEGV, &action, &unguarded[SIGSEGV]);
	sigaction(SIGFPE, &action, &unguarded[SIGFPE]);
}

bool guard_call(void (*work)(void *context), void *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	sigjmp_buf here;

	pthread_once(&once, catch_faults);
	if (sigsetjmp(here, false)) {
		escape = NULL;
		return false;
	}
	escape = &here;
	work(context);
	escape = NULL;
	return true;
}
