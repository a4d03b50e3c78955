/* Spins with the frame pointer's register holding an ordinary pointer, to text on the stack. */
#include "burn.h"

int main(void)
{
	_Alignas(16) volatile char text[32];

	/* Built at run time, so that the text is nowhere in the program's file. */
	for (int i = 0; i < 32; i++)
		text[i] = (char)("ivoufs3\""[i % 8] - 1);
	while (cpu_milliseconds() < 100)
		__asm__ volatile("mov %%rbp, %%rdx; mov %0, %%rbp; mov $1000000, %%ecx;"
				 "1: dec %%ecx; jnz 1b; mov %%rdx, %%rbp"
				 :
				 : "S"(text)
				 : "rcx", "rdx", "memory");
	return 0;
}
