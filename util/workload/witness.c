#include "util/workload/witness.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/proc.h"
#include "util/base/threads.h"

/* A sender may reach the processes one at a time, as systemd does. */
#define PATIENCE (20 * NSEC_PER_MSEC)

bool signal_take(int number, u64 patience_ns)
{
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, number);
	return sigtimedwait(&wanted, NULL, &(struct timespec){ .tv_nsec = (long)patience_ns }) ==
	       number;
}

/* Where the kernel keeps mprof's command line, which a loader's own arguments may precede. */
static char *start_of_arguments(char **command)
{
	while (command[1])
		command++;
	return strchr(*command, '\0') + 1 - proc_own_arguments_size();
}

/* With only the command left in its name, pkill -f picks it exactly when it picks the workload. */
static void disguise(char *arguments, char **command)
{
	prctl(PR_SET_NAME, "signal-witness");
	if (arguments < *command)
		memset(arguments, ' ', *command - arguments);
}

static _Noreturn void answer_questions(int socket)
{
	int number;

	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while (read(STDIN_FILENO, &number, sizeof(number)) == sizeof(number)) {
		bool saw = signal_take(number, PATIENCE);

		(void)!write(STDIN_FILENO, &saw, sizeof(saw));
	}
	_exit(0);
}

struct witness witness_start(char **command)
{
	int ends[2];

	assert_thread(THREAD_SIGNALS);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return (struct witness){ 0 };

	AUTO_CLOSE int near_end = ends[0], far_end = ends[1];
	char *arguments = start_of_arguments(command);
	pid_t child = fork();

	if (!child) {
		disguise(arguments, command);
		answer_questions(far_end);
	}
	return child < 0 ? (struct witness){ 0 } : (struct witness){ child, TAKE_FD(near_end) };
}

bool witness_saw(const struct witness *witness, int number)
{
	bool saw;

	if (!witness->pid)
		return false;
	kill(witness->pid, SIGCONT); /* in case the group was stopped, and only mprof continued */
	return write(witness->socket, &number, sizeof(number)) == sizeof(number) &&
	       read(witness->socket, &saw, sizeof(saw)) == sizeof(saw) && saw;
}

void witness_stop(struct witness *witness)
{
	if (!witness->pid)
		return;
	kill(witness->pid, SIGKILL);
	waitpid(witness->pid, NULL, 0);
	close(witness->socket);
	witness->pid = 0;
}
