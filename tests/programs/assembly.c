/* Three x86-64 functions without CFI or a frame pointer. The depth of the last cannot be known. */
#include "burn.h"

void frameless(long turns), pushing(long turns), opaque(long turns);

#define FUNCTION(name, body) \
	".type " #name ", @function\n" #name ":\n" body "\n.size " #name ", . - " #name "\n"
#define LOOP "jmp 2f\n 1: imul %rax, %rax\n 2: dec %rdi\n jnz 1b\n"

#ifdef __x86_64__
__asm__(".text\n" FUNCTION(frameless, LOOP "ret"));
__asm__(".text\n" FUNCTION(
	pushing,
	"push %rbp\n sub $40, %rsp\n xor %ebp, %ebp\n lea 3f(%rip), %rcx\n jmp *%rcx\n nop\n"
	"3:" LOOP "add $40, %rsp\n pop %rbp\n ret"));
__asm__(".text\n" FUNCTION(opaque,
			   "mov %rsp, %rdx\n and $-64, %rsp\n" LOOP "mov %rdx, %rsp\n ret"));
#endif

FRAME static void caller(void (*spin)(long turns))
{
	for (long end = cpu_milliseconds() + 80; cpu_milliseconds() < end;)
		spin(1000000);
}

FRAME int main(void)
{
	caller(frameless);
	caller(pushing);
	caller(opaque);
	return 0;
}
