#include "util/workload/run.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/proc.h"
#include "util/base/threads.h"
#include "util/workload/descriptors.h"
#include "util/workload/signals.h"

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 128
};

static bool workload_died_of_sigint;

static _Noreturn void become_workload(char **command, int gate, struct run_streams streams)
{
	const int replacements[] = { streams.in, streams.out, streams.err };
	char go;

	for (int fd = 0; fd < (int)ARRAY_SIZE(replacements); fd++)
		if (replacements[fd] >= 0)
			dup2(replacements[fd], fd);
	descriptors_restore_limit();
	signals_give_back();
	if (read(gate, &go, 1) == 1) {
		execvp(*command, command);
		int cause = errno;

		(void)!write(gate, &cause, sizeof(cause));
	}
	_exit(STATUS_NOT_FOUND);
}

void run_init(struct run *run, const struct target *target)
{
	*run = (struct run){ .target = target, .gate = -1 };
	descriptors_allow_many();
	signals_block();
}

struct error *run_prepare(struct run *run, struct run_streams streams)
{
	const struct target *target = run->target;
	int ends[2];

	assert_thread(THREAD_MAIN);
	if (!target->command)
		return signals_start(0, NULL);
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
	return signals_start(child, target->command);
}

static void reap(struct run *run, int options)
{
	int status;

	if (!run->workload || run->exited ||
	    wait4(run->workload, &status, options, &run->usage) <= 0)
		return;
	signals_forget_workload();
	run->exited = true;
	run->status =
		WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
	workload_died_of_sigint = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
}

void run_reap(struct run *run)
{
	reap(run, WNOHANG);
}

static struct error *explain_failed_exec(struct run *run, int cause)
{
	const char *program = *run->target->command;

	reap(run, 0);
	run->status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	errno = cause;
	struct error *err = error_errno("cannot run %s", program);

	if (cause == ENOENT && !strchr(program, '/') && !access(program, F_OK))
		return error_hint(
			err, "It is not on PATH. For the file here, write ./ before its name.");
	if (cause == EACCES)
		return error_hint(err, "Check that it is a program, and executable (chmod +x).");
	return err;
}

struct error *run_start(struct run *run)
{
	AUTO_CLOSE int gate = TAKE_FD(run->gate);
	clockid_t clock;
	int cause;

	signals_wait_until_ready();
	run->started_at = clock_now(CLOCK_MONOTONIC);
	if (!run->workload || !file_write(gate, "", 1))
		return NULL;
	/* A successful exec closes the other end. */
	if (read(gate, &cause, sizeof(cause)) > 0)
		return explain_failed_exec(run, cause);
	if (!clock_getcpuclockid(run->workload, &clock))
		run->cpu_time_at_exec = clock_now(clock);
	return NULL;
}

/* Whether the target is tasks, and all have exited. Those that were seen to are not asked again. */
static bool tasks_are_gone(struct run *run)
{
	const u32_vec *pids = &run->target->pids, *tids = &run->target->tids;

	for (; run->pids_gone < pids->len; run->pids_gone++)
		if (!proc_process_is_gone(pids->items[run->pids_gone]))
			return false;
	for (; run->tids_gone < tids->len; run->tids_gone++)
		if (!proc_thread_is_gone(tids->items[run->tids_gone]))
			return false;
	return target_has_tasks(run->target);
}

enum run_state run_poll(struct run *run)
{
	const struct target *target = run->target;
	u64 elapsed = clock_now(CLOCK_MONOTONIC) - run->started_at;
	bool time_is_up = target->duration && elapsed >= target->delay + target->duration;

	signals_clear_wakeup();

	bool has_ended = run->workload ? !signals_living_workload() : signals_interrupted();

	if (has_ended || tasks_are_gone(run) || time_is_up)
		return RUN_OVER;
	return elapsed < target->delay ? RUN_DELAYED : RUN_MEASURING;
}

int run_timeout(const struct run *run, int most)
{
	const struct target *target = run->target;
	u64 elapsed = clock_now(CLOCK_MONOTONIC) - run->started_at;
	u64 next = target->delay;

	if (elapsed >= target->delay) {
		if (!target->duration)
			return most;
		next += target->duration;
	}
	if (next <= elapsed)
		return 0;

	u64 milliseconds = (next - elapsed - 1) / NSEC_PER_MSEC + 1;

	return (int)MIN(milliseconds, (u64)most);
}

u64 run_cpu_time(const struct run *run)
{
	const struct timeval *user = &run->usage.ru_utime, *system = &run->usage.ru_stime;
	u64 all = (user->tv_sec + system->tv_sec) * NSEC_PER_SEC +
		  (user->tv_usec + system->tv_usec) * 1000;

	return all - MIN(all, run->cpu_time_at_exec);
}

/* Sleeps until a signal or an exit, for at most this long. Says why, if the wait has got long. */
static void await_news(const struct run *run, int milliseconds, bool *explained)
{
	if (poll(&(struct pollfd){ signals_wakeup_fd(), POLLIN }, 1, milliseconds) || *explained)
		return;
	log_note("waiting for %s (process %d) to exit", *run->target->command, run->workload);
	*explained = true;
}

void run_wait_out(struct run *run)
{
	bool explained = false;

	while (run->workload && run_poll(run) != RUN_OVER)
		await_news(run, run_timeout(run, 1000), &explained);
}

/* As a terminal would: a script's children get it too, but not what has left the process group. */
static void end_workload(struct run *run)
{
	AUTO_VEC u32_vec family = { 0 };
	pid_t group = getpgid(run->workload);
	bool explained = false;

	run->told_to_end = true;
	vec_push(&family, run->workload);
	proc_add_descendants(&family);
	vec_foreach(pid, &family)
		if (getpgid(*pid) == group)
			signal_to_end(*pid, SIGTERM);
	for (;;) {
		signals_clear_wakeup();
		run_reap(run);
		if (run->exited)
			return;
		await_news(run, 1000, &explained);
	}
}

int run_finish(struct run *run)
{
	fd_drop(&run->gate);
	run->gate = -1;
	run_reap(run);
	if (run->workload && !run->exited)
		end_workload(run);
	return run->told_to_end && run->status == STATUS_SIGNALLED + SIGTERM ? 0 : run->status;
}

int run_exit_status(int status)
{
	signals_finish(workload_died_of_sigint && status == STATUS_SIGNALLED + SIGINT);
	return status;
}
