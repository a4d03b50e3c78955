#include "util/capture/run.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/log.h"

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 128
};

/* What mprof was started with, and so what each workload starts with. */
static struct {
	bool saved;
	sigset_t mask, watched;
	struct sigaction on_child;
	struct rlimit files;
} inherited;

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static void take_over_process(void)
{
	sigset_t *watched = &inherited.watched, blocked;

	if (EXCHANGE(inherited.saved, true))
		return;
	sigemptyset(watched);
	sigaddset(watched, SIGINT);
	sigaddset(watched, SIGQUIT);
	sigaddset(watched, SIGTERM);
	sigaddset(watched, SIGCHLD);
	if (!is_ignored(SIGHUP)) /* as under nohup */
		sigaddset(watched, SIGHUP);
	/* Blocked, these two turn into errors from write(). */
	blocked = *watched;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &inherited.mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inherited.on_child);

	/* Each thread takes a descriptor for each event and CPU. */
	getrlimit(RLIMIT_NOFILE, &inherited.files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ inherited.files.rlim_max, inherited.files.rlim_max });
}

static _Noreturn void become_workload(char **command, int gate, struct run_streams streams)
{
	const int replacements[] = { streams.in, streams.out, streams.err };
	char go;

	for (int fd = 0; fd < (int)ARRAY_SIZE(replacements); fd++)
		if (replacements[fd] >= 0)
			dup2(replacements[fd], fd);
	sigaction(SIGCHLD, &inherited.on_child, NULL);
	setrlimit(RLIMIT_NOFILE, &inherited.files);
	sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
	if (read(gate, &go, 1) == 1) {
		execvp(*command, command);
		int cause = errno;

		(void)!write(gate, &cause, sizeof(cause));
	}
	_exit(STATUS_NOT_FOUND);
}

struct error *run_prepare(struct run *run, const struct target *target, struct run_streams streams)
{
	int ends[2];

	take_over_process();
	*run = (struct run){ .target = target,
			     .gate = -1,
			     .signals =
				     signalfd(-1, &inherited.watched, SFD_NONBLOCK | SFD_CLOEXEC) };
	if (run->signals < 0)
		return error_errno("cannot watch for signals");
	if (!target->command)
		return NULL;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno("cannot start %s", *target->command);

	AUTO_CLOSE int far_end = ends[1];
	pid_t child = fork();

	run->gate = ends[0];
	if (child < 0)
		return error_errno("cannot start %s", *target->command);
	if (!child) {
		close(run->gate);
		become_workload(target->command, far_end, streams);
	}
	run->workload = child;
	return NULL;
}

static void reap(struct run *run, int options)
{
	int status;

	if (run->workload && !run->exited &&
	    wait4(run->workload, &status, options, &run->usage) > 0) {
		run->exited = true;
		run->status = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status)
						  : WEXITSTATUS(status);
	}
}

struct error *run_start(struct run *run)
{
	AUTO_CLOSE int gate = TAKE_FD(run->gate);
	int cause = 0;

	run->started_at = clock_now(CLOCK_MONOTONIC);
	/* A successful exec closes the other end. */
	if (!run->workload || !file_write(gate, "", 1) || read(gate, &cause, sizeof(cause)) <= 0)
		return NULL;

	const char *program = *run->target->command;

	reap(run, 0);
	run->status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	errno = cause;
	struct error *err = error_errno("cannot run %s", program);

	if (cause == ENOENT && !strchr(program, '/') && !access(program, F_OK))
		return error_hint(
			err, "It is not on PATH. For the file here, write ./ before its name.");
	return cause == EACCES
		       ? error_hint(err, "Check that it is a program, and executable (chmod +x).")
		       : err;
}

/* As a terminal would: a script's children get it too, but not what has left the process group. */
static void signal_workload(const struct run *run, int number)
{
	AUTO_VEC u32_vec family = { 0 };

	if (!run->workload || run->exited)
		return;

	pid_t group = getpgid(run->workload);

	proc_list_family(run->workload, &family);
	vec_foreach(pid, &family) {
		if (getpgid(*pid) != group)
			continue;
		kill(*pid, number);
		kill(*pid, SIGCONT);
	}
}

/* Takes the pending signals. Returns one that asks to stop, or 0. */
static int take_signals(struct run *run, bool *from_terminal)
{
	struct signalfd_siginfo info;
	int stop = 0;

	while (read(run->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD) {
			reap(run, WNOHANG);
		} else {
			stop = info.ssi_signo;
			*from_terminal = info.ssi_code == SI_KERNEL && stop != SIGHUP;
		}
	}
	return stop;
}

static bool is_gone(u32 task, bool whole_process)
{
	AUTO_FREE char *status = file_text("/proc/%u/status", task);

	/* A process can outlive its first thread. */
	return !status || (strstr(status, "\nState:\tZ") &&
			   (!whole_process || strstr(status, "\nThreads:\t1\n")));
}

static bool tasks_are_gone(struct run *run)
{
	const struct target *target = run->target;
	size_t *gone = &run->tasks_gone, pids = target->pids.len;

	while (*gone < pids + target->tids.len &&
	       is_gone(*gone < pids ? target->pids.items[*gone] : target->tids.items[*gone - pids],
		       *gone < pids))
		++*gone;
	return *gone && *gone == pids + target->tids.len;
}

enum run_state run_poll(struct run *run)
{
	const struct target *target = run->target;
	u64 elapsed = clock_now(CLOCK_MONOTONIC) - run->started_at;
	bool from_terminal = false;
	int stop = take_signals(run, &from_terminal);

	if (stop && !run->interrupted_by) {
		run->interrupted_by = stop;
		/* The terminal has sent it one too. A shell's background job ignores SIGINT. */
		if (!from_terminal)
			signal_workload(run, is_ignored(stop) ? SIGTERM : stop);
	}
	if (run->interrupted_by || run->exited || tasks_are_gone(run) ||
	    (target->duration && elapsed >= target->delay + target->duration))
		return RUN_OVER;
	return elapsed < target->delay ? RUN_DELAYED : RUN_MEASURING;
}

int run_timeout(const struct run *run, int most)
{
	const struct target *target = run->target;
	u64 elapsed = clock_now(CLOCK_MONOTONIC) - run->started_at;
	u64 next = elapsed < target->delay ? target->delay
		   : target->duration      ? target->delay + target->duration
					   : ~0ULL;

	return next <= elapsed ? 0 : (int)MIN((next - elapsed - 1) / NSEC_PER_MSEC + 1, (u64)most);
}

/* A workload may take its time to stop, or choose not to; only the user escalates. */
static void await_workload(struct run *run)
{
	int escalation = run->told_to_end || run->interrupted_by != SIGINT ? SIGKILL : SIGTERM;
	bool announced = false, from_terminal;

	while (reap(run, WNOHANG), !run->exited) {
		if (!poll(&(struct pollfd){ run->signals, POLLIN }, 1, 1000) &&
		    !EXCHANGE(announced, true))
			log_note("waiting for %s to exit; press Ctrl-C to end it",
				 *run->target->command);
		if (take_signals(run, &from_terminal) && announced)
			signal_workload(run, EXCHANGE(escalation, SIGKILL));
	}
}

int run_finish(struct run *run)
{
	fd_drop(&run->gate);
	run->gate = -1;
	reap(run, WNOHANG);
	if (run->workload && !run->exited) {
		run->told_to_end = !run->interrupted_by;
		if (run->told_to_end)
			signal_workload(run, SIGTERM);
		await_workload(run);
	}
	fd_drop(&run->signals);
	run->signals = -1;
	return run->told_to_end && run->status == STATUS_SIGNALLED + SIGTERM ? 0 : run->status;
}
