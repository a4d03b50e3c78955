/* Spends a few million instructions in each of the places where arm64 is hard to unwind. */
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "../../programs/burn.h"

enum {
	TURNS = 1000000
};

static volatile sig_atomic_t handled;

/* Its return address stays in the link register. */
FRAME static void leaf(int turns)
{
	for (volatile int turn = 0; turn < turns; turn = turn + 1)
		continue;
}

/* Samples land in its prologue and epilogue, where the return address is signed and moved. */
FRAME static void brief(void)
{
	leaf(1);
}

FRAME static void calls(void)
{
	for (int turn = 0; turn < TURNS / 2; turn++)
		brief();
}

FRAME static void on_signal(int number)
{
	leaf(TURNS);
	handled = 1;
}

FRAME static void interrupted_leaf(void)
{
	while (!handled)
		continue;
}

FRAME static void signalled(void)
{
	signal(SIGVTALRM, on_signal);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 1000 }, NULL);
	interrupted_leaf();
}

FRAME static void stubs(void)
{
	for (volatile int turn = 0; turn < TURNS;)
		turn = abs(turn) + 1;
}

FRAME static void vdso(void)
{
	for (int turn = 0; turn < TURNS / 10; turn++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &(struct timespec){ 0 });
}

FRAME int main(void)
{
	leaf(TURNS);
	calls();
	signalled();
	stubs();
	vdso();
	return 0;
}
