/*
 * The signals that would end mprof while it measures. One thread takes them all, so they are
 * answered whatever the other threads are waiting for. While there is a workload, each signal is
 * meant for it: the thread passes on those that the workload did not get by itself.
 */
#pragma once

#include <sys/types.h>

#include "util/base/error.h"

/* From now until mprof ends. The main thread calls it, before it starts any other. */
void signals_block(void);
/* For a forked child: undoes that. */
void signals_give_back(void);
/* Starts the thread, the first time. `workload` is the child that signals are meant for, or 0. */
MUST_USE struct error *signals_start(pid_t workload, char **command);
/* Until then, a signal to the group would reach the workload twice. */
void signals_wait_until_ready(void);
/* 0 if there is none, or it has exited. */
pid_t signals_living_workload(void);
void signals_forget_workload(void);

/* Readable when a signal has come or a child has exited, until signals_clear_wakeup(). */
int signals_wakeup_fd(void);
void signals_clear_wakeup(void);
/* Whether one has asked mprof to end. */
bool signals_interrupted(void);
/* Whether one has done so after this time on CLOCK_MONOTONIC. Any thread may ask. */
bool signals_interrupted_after(u64 time);

/* Sends a signal that asks a process to end, and lets a stopped process act on it. */
void signal_to_end(pid_t pid, int number);
/* Stops the thread. With `die_of_sigint`, ends mprof as if it had never caught that signal. */
void signals_finish(bool die_of_sigint);
