/* relay COUNT: executes itself that many times. */
#include <stdio.h>
#include <unistd.h>

#include "burn.h"

int main(int argc, char **argv)
{
	long left = argument_or(argc, argv, 0);
	char next[32];

	snprintf(next, sizeof(next), "%ld", left - 1);
	return left > 0 && execl(argv[0], argv[0], next, NULL);
}
