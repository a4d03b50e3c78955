#include "util/workload/signals.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/proc.h"
#include "util/base/threads.h"
#include "util/workload/witness.h"

/* A workload that exits this soon after a signal is taken to have obeyed it. */
#define OBEYED_WITHIN (5 * NSEC_PER_SEC)
/* Ignored by default, so it is free to interrupt the main thread with. */
#define NUDGE SIGURG

static struct {
	bool blocked, started;
	sigset_t watched, inherited_mask;
	struct sigaction inherited_on_child;
	pthread_t main_thread, thread;
	sem_t has_witness;
	int wakeup;

	_Atomic pid_t workload;
	_Atomic u64 last_at; /* when the latest signal came; 0 if none has */
	atomic_bool finished;
} signals;

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static bool asks_to_end(int number)
{
	return number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP;
}

pid_t signals_living_workload(void)
{
	pid_t workload = signals.workload;
	siginfo_t exited = { 0 };

	if (!workload || waitid(P_PID, workload, &exited, WEXITED | WNOHANG | WNOWAIT))
		return 0;
	return exited.si_pid ? 0 : workload;
}

/* Whether a signal, beside being passed on, means that mprof should end too. */
static bool interrupts(int number)
{
	/* What mprof was told to ignore, as by nohup, is only for the workload. */
	if (is_ignored(number))
		return number == SIGINT || number == SIGQUIT;
	return asks_to_end(number) || !signals_living_workload();
}

static bool went_to_group(const struct witness *witness, int number)
{
	if (!witness_saw(witness, number))
		return false;
	/* A quick repeat may have merged with the first in the witness, but not here. */
	while (number < SIGRTMIN && signal_take(number, 0))
		witness_saw(witness, number);
	return true;
}

void signal_to_end(pid_t pid, int number)
{
	kill(pid, number);
	if (proc_status(pid).state == 'T')
		kill(pid, SIGCONT);
}

static void pass_on(const struct witness *witness, const siginfo_t *info)
{
	int number = info->si_signo;
	bool to_group = went_to_group(witness, number);
	pid_t workload = signals_living_workload();

	if (!workload || (to_group && getpgid(workload) == getpgrp()))
		return;
	/* A script's background jobs ignore SIGINT, yet that is how scripts stop a profiler. */
	if (!to_group && (number == SIGINT || number == SIGQUIT) && is_ignored(number) &&
	    proc_status(workload).ignored_signals & BIT(number - 1))
		number = SIGTERM;
	if (info->si_code == SI_QUEUE)
		sigqueue(workload, number, info->si_value);
	else if (asks_to_end(number))
		signal_to_end(workload, number);
	else
		kill(workload, number);
}

static void do_nothing(int number)
{
}

/* Makes a system call that the main thread is blocked in fail with EINTR. */
static void nudge_main_thread(void)
{
	sigaction(NUDGE, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	pthread_kill(signals.main_thread, NUDGE);
}

static void take_signals(void *command)
{
	static const struct timespec nudge_interval = { .tv_sec = 1 };
	struct witness witness = command ? witness_start(command) : (struct witness){ 0 };
	bool should_end = false;

	sem_post(&signals.has_witness);
	while (!signals.finished) {
		siginfo_t info;
		int number =
			sigtimedwait(&signals.watched, &info, should_end ? &nudge_interval : NULL);
		u64 now = clock_now(CLOCK_MONOTONIC);

		if (number < 0) {
			if (errno == EAGAIN)
				nudge_main_thread();
			continue;
		}
		if (number != SIGCHLD) {
			if (interrupts(number))
				signals.last_at = now;
			pass_on(&witness, &info);
		}

		bool was_just_asked = signals.last_at && now < signals.last_at + OBEYED_WITHIN;

		if (was_just_asked && !signals_living_workload())
			should_end = true;
		eventfd_write(signals.wakeup, 1);
	}
	witness_stop(&witness);
}

/* Those that end a process by default, and that report no fault of mprof's own. */
static void list_watched(sigset_t *set)
{
	static const int standard[] = { SIGHUP,  SIGINT,    SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
					SIGALRM, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR };

	sigemptyset(set);
	for (size_t i = 0; i < ARRAY_SIZE(standard); i++)
		sigaddset(set, standard[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		sigaddset(set, number);
}

void signals_block(void)
{
	sigset_t blocked;

	assert_thread(THREAD_MAIN);
	if (signals.blocked)
		return;
	signals.blocked = true;
	list_watched(&signals.watched);
	sigaddset(&signals.watched, SIGCHLD);
	/* Blocked, these two turn into errors from write(). */
	blocked = signals.watched;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &signals.inherited_mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
		  &signals.inherited_on_child);
}

void signals_give_back(void)
{
	sigaction(SIGCHLD, &signals.inherited_on_child, NULL);
	sigprocmask(SIG_SETMASK, &signals.inherited_mask, NULL);
}

struct error *signals_start(pid_t workload, char **command)
{
	assert(signals.blocked);
	signals.workload = workload;
	if (signals.started)
		return NULL;
	signals.main_thread = pthread_self();
	signals.wakeup = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (signals.wakeup < 0)
		return error_errno("cannot watch for signals");
	sem_init(&signals.has_witness, false, 0);
	TRY(thread_start(&signals.thread, THREAD_SIGNALS, take_signals, command));
	signals.started = true;
	return NULL;
}

void signals_wait_until_ready(void)
{
	while (sem_wait(&signals.has_witness))
		continue; /* it was interrupted */
	/* `stat -r` asks again for each run. */
	sem_post(&signals.has_witness);
}

void signals_forget_workload(void)
{
	signals.workload = 0;
}

int signals_wakeup_fd(void)
{
	return signals.wakeup;
}

void signals_clear_wakeup(void)
{
	eventfd_t count;

	eventfd_read(signals.wakeup, &count);
}

bool signals_interrupted(void)
{
	return signals.last_at;
}

bool signals_interrupted_after(u64 time)
{
	return signals.last_at > time;
}

void signals_finish(bool die_of_sigint)
{
	sigset_t interrupt;

	if (!signals.started)
		return;
	signals.finished = true;
	pthread_kill(signals.thread, SIGCHLD);
	pthread_join(signals.thread, NULL);
	if (!die_of_sigint)
		return;
	signal(SIGINT, SIG_DFL);
	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
	raise(SIGINT);
}
