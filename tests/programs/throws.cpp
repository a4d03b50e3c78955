/* Throws through a destructor, over and over: main, catcher, passer and thrower call in turn. */
#include "burn.h"

static volatile int sink;

struct Cleanup {
	~Cleanup()
	{
		sink = 1;
	}
};

FRAME static void thrower()
{
	throw 1;
}

FRAME static void passer()
{
	Cleanup cleanup;

	thrower();
}

FRAME static void catcher()
{
	try {
		passer();
	} catch (int) {
		sink = 2;
	}
}

int main()
{
	while (cpu_milliseconds() < 300)
		for (int i = 0; i < 100; i++)
			catcher();
	return 0;
}
