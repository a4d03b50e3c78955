/* callers [MILLISECONDS]: a function whose two calls cost 3 to 1, and one with code to read. */
#include "burn.h"

static volatile long sink;

FRAME static void work(long milliseconds)
{
	BURN(milliseconds);
}

static void (*volatile indirect)(long) = work;

FRAME static void descend(int depth, long milliseconds)
{
	if (depth)
		descend(depth - 1, milliseconds); /* the recursion */
	else
		work(milliseconds);
}

INLINED void spin(long milliseconds)
{
	BURN(milliseconds); /* the inlined loop */
}

FRAME static void parent(long milliseconds)
{
#ifdef __x86_64__
	if (sink)
		__asm__ volatile(".byte 0x62, 0xf1, 0x7c, 0x48, 0x58, 0xc1"); /* vaddps on zmm */
#endif
	work(milliseconds * 3 / 8); /* the dear call */
	indirect(milliseconds / 8); /* the cheap call */
	sink = 0;
}

FRAME int main(int argc, char **argv)
{
	long milliseconds = argument_or(argc, argv, 400);

	parent(milliseconds);
	descend(5, milliseconds / 4);
	spin(milliseconds / 4);
	return 0;
}
