/*
 * moved_text same|other [MS]: replaces a page of its text by anonymous memory, as a mover to huge
 * pages does, and runs there. With "other" the copy differs from the file by one unused byte.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "burn.h"

enum {
	SIZE = 1 << 16 /* a whole number of pages on any machine */
};

FRAME __attribute__((aligned(SIZE), section("moved"))) static void grind(long milliseconds)
{
	BURN(milliseconds);
}

__asm__(".pushsection moved, \"ax\"; .subsection 1; .balign 65536; .byte 0; .popsection");

FRAME int main(int argc, char **argv)
{
	char *text = (char *)grind;
	char *copy = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, text, SIZE);
	if (argc > 1 && !strcmp(argv[1], "other"))
		copy[2000] ^= 1;
	if (mremap(copy, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, text) == MAP_FAILED ||
	    mprotect(text, SIZE, PROT_READ | PROT_EXEC))
		return 1;
	puts("moved");
	fflush(stdout);
	grind(argument_or(argc - 1, argv + 1, 700));
	return 0;
}
