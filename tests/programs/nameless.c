/* A library whose inner functions lose their names when it is stripped. One of them never returns.
 */
#include "burn.h"

void entry(void (*done)(void));

FRAME static void leaf(void)
{
	for (volatile int turn = 0; turn < 1000000; turn = turn + 1)
		;
}

FRAME static void inner(void)
{
	volatile char room[200];

	room[0] = 0;
	leaf();
	room[1] = room[0];
}

FRAME static void endless(void (*done)(void))
{
	for (;;) {
		inner();
		done();
	}
}

FRAME void entry(void (*done)(void))
{
	if (done)
		endless(done);
}
