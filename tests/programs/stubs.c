/* Calls through the PLT, to a library and to an ifunc. */
#include <stdio.h>
#include <string.h>

int tiny(int value);

int main(int argc, char **argv)
{
	return printf("%d\n", tiny((int)strlen(argv[0]))) < 0;
}
