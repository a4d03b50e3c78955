/* main > outer, into which middle and then leaf are inlined. */
#include "burn.h"

INLINED void leaf(void)
{
	BURN(150); /* the hot line */
}

INLINED void middle(void)
{
	leaf(); /* the inlined call */
}

FRAME static void outer(void)
{
	middle();
}

FRAME int main(void)
{
	outer();
	return 0;
}
