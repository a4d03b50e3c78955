/* A kernel for vmm.c: 3/4 of its time is in HOT, which the build names, and 1/4 in a module. */
#include "../../programs/burn.h"

#define SPIN(turns) for (volatile int turn = 0; turn < (turns); turn = turn + 1)

void start(void);

FRAME static void HOT(void)
{
	SPIN(30000);
}

FRAME __attribute__((section(".module"))) static void in_module(void)
{
	SPIN(10000);
}

void start(void)
{
	__asm__ volatile("outb %al, $0x80");
	for (;;) {
		HOT();
		in_module();
	}
}
