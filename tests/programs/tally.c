/* tally [N]: N times over, writes `watched`, faults on a new page and calls getppid(). */
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

volatile long watched = 1;

FRAME static void step(volatile char *page)
{
	watched = 2;
	*page = 1;
	getppid();
}

FRAME int main(int argc, char **argv)
{
	for (long left = argument_or(argc, argv, 100); left; left--)
		step(mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	return 0;
}
