/* A library whose hot function is called NAME. */
#include "burn.h"

#ifndef NAME
#define NAME work
#endif

void entry(void);
int tiny(int value);

FRAME static void NAME(void)
{
	BURN(120);
}

FRAME void entry(void)
{
	NAME();
}

FRAME int tiny(int value)
{
	return value + 1;
}
