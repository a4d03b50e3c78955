/* chain [MILLISECONDS]: main > outer > middle, which spends 3/4 of it in hot and 1/4 in warm. */
#include "burn.h"

FRAME static void hot(long milliseconds)
{
	BURN(milliseconds);
}

FRAME static void warm(long milliseconds)
{
	BURN(milliseconds);
}

FRAME static void middle(long milliseconds)
{
	hot(milliseconds * 3 / 4);
	warm(milliseconds / 4);
}

FRAME static void outer(long milliseconds)
{
	middle(milliseconds);
}

FRAME int main(int argc, char **argv)
{
	outer(argument_or(argc, argv, 200));
	return 0;
}
