/*
 * A program for x86-64 that needs no library, so that its recordings and their cache are small. It
 * spins in an inlined function, and then in code of its own making at JIT_ADDRESS.
 */
#include <sys/mman.h>
#include <sys/syscall.h>

#ifndef WORK
#define WORK work
#endif

#define JIT_ADDRESS 0x10000000
#define TURNS 60000000

static long call_kernel(long number, long first, long second, long third, long fourth)
{
	register long r10 __asm__("r10") = fourth;
	register long r8 __asm__("r8") = -1;
	register long r9 __asm__("r9") = 0;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

static inline void spin(void)
{
	for (long turn = 0; turn < TURNS; turn++)
		__asm__ volatile("");
}

__attribute__((noinline)) static void WORK(void)
{
	spin();
}

static void run_made_code(void)
{
	/* dec %rdi; jnz back to that; ret */
	static const unsigned char count_down[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
	volatile unsigned char *code = (unsigned char *)JIT_ADDRESS;

	call_kernel(SYS_mmap, JIT_ADDRESS, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED);
	for (unsigned i = 0; i < sizeof(count_down); i++)
		code[i] = count_down[i];
	((void (*)(long))JIT_ADDRESS)(TURNS);
}

void start(void);

void start(void)
{
	__asm__(".cfi_undefined rip"); /* the root of every stack */
	WORK();
	run_made_code();
	call_kernel(SYS_exit, 0, 0, 0, 0);
}
